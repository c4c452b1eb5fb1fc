/* Level Zero's command lists: queues whose work is kept, and runs each time it is executed. */
#include "mock/work.h"

bool clear_list(struct call *call, const struct clear_list *request) {
  (void)request;
  if (call->subject->queue.list) recording_clear(&call->subject->queue.list->recording);
  return true;
}

static bool submit_again(struct command *kept, struct object *queue) {
  for (u64 i = 0; i < kept->dependency_count; i++)
    kept->dependencies[i].generation = kept->dependencies[i].event->event.submitted;
  if (kept->closes) event_reopen(&kept->closes->event);
  struct command command = *kept;
  command.queue = queue;
  return schedule_submit(&command);
}

bool lists_execute(const struct work *request, struct command *whole) {
  struct command last = {.queue = whole->queue, .closes = whole->closes};
  whole->action = MARK, whole->closes = NULL;
  bool fine = schedule_submit(whole);
  for (u64 i = 0; i < request->list_count; i++) {
    const struct object *list = object_find(request->lists[i])->queue.list;
    for (struct command *kept = list->recording.first; kept; kept = kept->next)
      fine &= submit_again(kept, whole->queue);
  }
  return schedule_submit(&last) && fine;
}
