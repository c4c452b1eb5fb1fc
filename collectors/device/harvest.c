#include "device/harvest.h"

#include <time.h>

#include "call/record.h"
#include "device/events.h"
#include "device/hip.h"
#include "hooks/libc.h"

#define MOST_ROUNDS 4
/* About a second: the other thread may be in a callback that needs a lock of this one's. */
#define MOST_NAPS 5000
#define NAP_NS 150000

/* The inputs of urtrace_command. */
struct __attribute__((packed)) mark {
  u64 index, clock, queued, start, end;
  u32 lane;
  u8 outcome;
};

void untimed_add(int64_t count) {
  __atomic_add_fetch(&process->header->losses[LOSS_UNTIMED], (u64)count, __ATOMIC_RELAXED);
}

void mark_command(const struct command *command, enum outcome outcome, struct times times) {
  static const struct hook *hook;
  if (unlikely(!hook) && !(hook = hook_of_stub(mark_function("urtrace_command")))) return;
  struct mark mark = {command->index, times.clock,   times.queued, times.start,
                      times.end,      command->lane, (u8)outcome};
  if (record_mark(hook, &mark, sizeof mark) && outcome == OUTCOME_TIMED) untimed_add(-1);
}

void mark_call(const struct call *call, enum outcome outcome) {
  struct command command = {.index = call->index, .lane = call->lane->writer.lane};
  mark_command(&command, outcome, (struct times){0});
}

void command_submit(struct queue *queue, struct command *command, const struct call *call) {
  command->index = call->index;
  command->lane = call->lane->writer.lane;
  pending_add(queue, command);
}

static enum verdict abandon(struct queue *queue, struct command *command, void *data) {
  (void)queue, (void)data;
  command->event = command->start_event = NULL;
  mark_command(command, OUTCOME_UNTIMED, (struct times){0});
  return COMMAND_OVER;
}

static void visit_guarded(struct queue *queue, bool thorough, int naps, visitor *visit,
                          void *data) {
  const struct runtime *runtime = queue->runtime;
  if (!runtime_is_loaded(runtime)) return (void)pending_visit(queue, true, abandon, NULL);
  bool is_hip = runtime->dialect->api == DEVICE_HIP;
  visitor *read = is_hip ? hip_read : event_read;
  struct hip_state hip;
  struct call guard;
  own_calls_begin(&guard, runtime->hook);
  if (is_hip) hip_state_save(&hip, runtime);
  bool visited;
  while (!(visited = pending_visit(queue, thorough, visit ? visit : read, data)) && naps--)
    SYS(nanosleep, &((struct timespec){.tv_nsec = NAP_NS}), NULL);
  for (int round = 1; visited && round < MOST_ROUNDS && pending_was_missed(queue); round++)
    visited = pending_visit(queue, true, read, NULL);
  if (is_hip) hip_state_restore(&hip, runtime);
  own_calls_end(&guard);
}

void harvest_visit(struct queue *queue, visitor *visit, void *data) {
  if (pending_count(queue))
    visit_guarded(queue, true, harvest_is_in_callback() ? 0 : MOST_NAPS, visit, data);
}

bool harvest_is_in_callback(void) {
  const struct lane *lane = own_lane;
  for (u32 i = 0; lane && i < lane->open_count; i++)
    if (lane->open[i].hook->function->flags & FUNCTION_CALLBACK) return true;
  return false;
}

void harvest_queue(struct queue *queue, bool thorough) {
  if (pending_count(queue) && !harvest_is_in_callback())
    visit_guarded(queue, thorough, 0, NULL, NULL);
}

void harvest_all(const struct hook *hook, const struct queue *finished) {
  u32 api = dialect_of(hook->layer)->api;
  FOR_EACH_QUEUE (queue)
    if (pending_count(queue) && queue->runtime->dialect->api == api)
      harvest_queue(queue, queue == finished);
}

static void exiting(void *unused) {
  (void)unused;
  /* An exit from inside a call, as by a signal handler, may have left the runtime locked. */
  if (process->pid != SYS(getpid) || (own_lane && own_lane->open_count)) return;
  FOR_EACH_QUEUE (queue)
    if (pending_count(queue) && memory_probe(queue->runtime->functions[0], 1))
      harvest_visit(queue, NULL, NULL);
}

void harvest_at_exit(void) { application_at_exit(exiting); }
