#include "device/events.h"

#include "call/lane.h"

enum { EVENT_COMPLETE = 0, LAST_UNFINISHED_STATUS = 3 }; /* in both APIs */

READS_FOREIGN struct queue *queue_argument(const struct observed *observed) {
  const struct role *role = role_of(observed->hook);
  if (role->queue == ABSENT || role->queue_offset != ABSENT) return NULL;
  return queue_find(queue_key(observed->hook, pointer_argument(observed, role->queue)));
}

struct queue *queue_of_event(const struct runtime *runtime, void *event) {
  void *handle = NULL;
  runtime->event_info(event, runtime->dialect->event_queue, sizeof handle, &handle, NULL);
  return handle ? queue_find(queue_key(runtime->hook, handle)) : NULL;
}

enum verdict event_read(struct queue *queue, struct command *command, void *data) {
  (void)data;
  const struct runtime *runtime = queue->runtime;
  const struct dialect *dialect = runtime->dialect;
  void *event = command->event;
  u32 status = UINT32_MAX;
  /* Asked first, as some adapters wait for an event when they are asked for its times. */
  runtime->event_info(event, dialect->event_status, sizeof status, &status, NULL);
  if (status != EVENT_COMPLETE && status <= LAST_UNFINISHED_STATUS) return COMMAND_RUNNING;
  struct times times = {.clock = queue->clock};
  bool timed = status == EVENT_COMPLETE &&
               !runtime->profiling_info(event, dialect->start, sizeof(u64), &times.start, NULL) &&
               !runtime->profiling_info(event, dialect->end, sizeof(u64), &times.end, NULL) &&
               times.end && times.start <= times.end;
  if (timed) runtime->profiling_info(event, dialect->queued, sizeof(u64), &times.queued, NULL);
  mark_command(command, timed ? OUTCOME_TIMED : OUTCOME_UNTIMED, times);
  runtime->release(event);
  return COMMAND_OVER;
}

const struct open_call *enclosing_call(const struct call *call, u32 *slot) {
  const struct lane *lane = call->lane;
  if (lane != own_lane || *slot > lane->open_count) return NULL;
  return *slot && !lane->open[*slot - 1].is_own ? &lane->open[--*slot] : NULL;
}

struct timing *timing_in(const struct observed *observed, const struct call *other) {
  return (struct timing *)(other->scratch + (observed->scratch - observed->call->scratch));
}

static bool is_shown(const struct call *call) {
  return call->recorded && call->hook->mode == HOOK_RECORDED;
}

/* The reader gives a command to the outermost of the recorded enqueue calls around it. */
static const struct call *submitting_call(const struct observed *observed) {
  const struct call *call = observed->call;
  const struct call *found =
      is_shown(call) && role_of(call->hook)->kind == ROLE_COMMAND ? call : NULL;
  u32 slot = call->slot;
  for (const struct open_call *open; (open = enclosing_call(call, &slot));) {
    if (!is_shown(open->call)) continue;
    if (role_of(open->hook)->kind != ROLE_COMMAND) break;
    found = open->call;
  }
  return found;
}

void events_before_enqueue(struct observed *observed) {
  const struct role *role = role_of(observed->hook);
  struct timing *timing = timing_of(observed);
  if (role->event == ABSENT || !(timing->call = submitting_call(observed))) return;
  struct queue *queue = timing->queue = queue_argument(observed);
  if (timing->call != observed->call) {
    struct timing *outer = timing_in(observed, timing->call);
    bool is_timed_above = outer->queue && outer->queue->timing == QUEUE_TIMED;
    if (is_timed_above || !timing->call->hook->observers) return (void)(timing->call = NULL);
  }
  /* A command buffer may run on the queue that it was made for, which its event will name. */
  bool wants_event =
      queue ? queue->timing == QUEUE_TIMED && !queue->is_capturing : role->queue_offset != ABSENT;
  if (wants_event && !pointer_argument(observed, role->event))
    observed_replace(observed, role->event, (u64)&timing->taken);
}

READS_FOREIGN static bool hold_event(struct observed *observed, struct timing *timing) {
  const struct role *role = role_of(observed->hook);
  void **theirs = pointer_argument(observed, role->event);
  void *event = theirs ? *theirs : timing->taken;
  const struct runtime *runtime =
      timing->queue ? timing->queue->runtime : runtime_for(observed->hook, event);
  if (!event || !runtime) return false;
  struct call guard;
  bool calls = theirs || !timing->queue;
  if (calls) own_calls_begin(&guard, observed->hook);
  if (!timing->queue) timing->queue = queue_of_event(runtime, event);
  bool is_timed = timing->queue && timing->queue->timing == QUEUE_TIMED;
  struct command *command = is_timed ? command_take(0) : NULL;
  if (command) {
    *command = (struct command){.event = event, .is_shared = theirs};
    if (theirs) runtime->retain(event);
    command_submit(timing->queue, command, timing->call);
  } else if (!theirs) {
    if (!calls) own_calls_begin(&guard, observed->hook);
    calls = true;
    runtime->release(event);
  }
  if (calls) own_calls_end(&guard);
  return command;
}

void events_after_enqueue(struct observed *observed) {
  const struct role *role = role_of(observed->hook);
  struct timing *timing = timing_of(observed);
  const struct queue *queue = timing->queue;
  if (observed->status) return;
  if (timing->call && queue && (queue->is_capturing || queue->timing == QUEUE_TIMED_BENEATH)) {
    if (!timing->is_beneath) mark_call(timing->call, OUTCOME_NO_WORK);
  } else if (timing->call && !timing->is_beneath) {
    timing_in(observed, timing->call)->is_beneath = true;
    untimed_add(1);
    bool may_be_timed = queue ? queue->timing == QUEUE_TIMED : role->queue_offset != ABSENT;
    if (!may_be_timed || !hold_event(observed, timing)) mark_call(timing->call, OUTCOME_UNTIMED);
  }
  if (role->blocking != ABSENT && (u8)enum_argument(observed, role->blocking))
    harvest_all(observed->hook, NULL);
}

static void event_ended(void *event, int32_t status, void *queue) {
  (void)event, (void)status;
  harvest_queue(queue, false);
}

enum verdict event_watch(struct queue *queue, struct command *command, void *data) {
  (void)data;
  if (!command->is_watched)
    queue->runtime->set_callback(command->event, EVENT_COMPLETE, event_ended, queue);
  command->is_watched = true;
  return COMMAND_KEPT;
}

enum verdict event_let_go(struct queue *queue, struct command *command, void *data) {
  if (event_read(queue, command, NULL) == COMMAND_OVER) return COMMAND_OVER;
  if (data && command->is_shared) return COMMAND_KEPT;
  mark_command(command, OUTCOME_UNTIMED, (struct times){0});
  queue->runtime->release(command->event);
  return COMMAND_OVER;
}
