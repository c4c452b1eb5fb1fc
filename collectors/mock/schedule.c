#include "mock/schedule.h"

#include <stdlib.h>
#include <string.h>

#include "mock/device.h"

static struct command *pending, **pending_end = &pending;

static void each_object(const struct command *command, void (*visit)(struct object *)) {
  visit(command->queue), visit(command->opens), visit(command->closes), visit(command->resets);
  visit(command->transfer.to.owner), visit(command->transfer.from.owner);
  for (u64 i = 0; i < command->dependency_count; i++) visit(command->dependencies[i].event);
}

static void hold(struct object *object) { object_hold(object); }

struct command *command_keep(const struct command *command) {
  size_t waits_size = command->dependency_count * sizeof *command->dependencies;
  struct command *kept = malloc(sizeof *kept + waits_size + command->payload_size);
  if (!kept) return NULL;
  *kept = *command, kept->next = NULL;
  kept->dependencies = (void *)(kept + 1), kept->payload = (u8 *)(kept + 1) + waits_size;
  if (waits_size) memcpy(kept->dependencies, command->dependencies, waits_size);
  if (kept->payload_size) memcpy((void *)kept->payload, command->payload, kept->payload_size);
  each_object(kept, hold);
  return kept;
}

void command_drop(struct command *command) {
  each_object(command, object_let_go);
  free(command);
}

void recording_clear(struct recording *recording) {
  for (struct command *command; (command = recording->first); command_drop(command))
    recording->first = command->next;
  recording->last = NULL, recording->count = 0;
}

void command_apply(const struct command *command) {
  if (command->action == COPY) transfer_copy(&command->transfer);
  if (command->action == FILL)
    transfer_fill(&command->transfer, command->payload, command->payload_size);
}

/* HIP's default stream and the blocking streams of its device wait for each other. */
static bool precedes(const struct command *earlier, const struct command *later) {
  const struct queue *first = &earlier->queue->queue, *second = &later->queue->queue;
  if (first == second) return !first->is_unordered || earlier->leads_all || later->follows_all;
  return earlier->queue->device == later->queue->device &&
         ((first->is_default && second->waits_for_default) ||
          (first->waits_for_default && second->is_default));
}

static bool is_blocked(const struct command *command) {
  for (u64 i = 0; i < command->dependency_count; i++)
    if (command->dependencies[i].event->event.scheduled < command->dependencies[i].generation)
      return true;
  for (const struct command *other = pending; other && other != command; other = other->next)
    if (precedes(other, command)) return true;
  return false;
}

static u64 start_of(struct command *command, u64 now) {
  const struct queue *queue = &command->queue->queue;
  const struct device *device = command->queue->device->as_device;
  u64 start = greatest(now + device->latency_ns, queue->busy_until);
  if (queue->is_default) start = greatest(start, device->busy_for_default_until);
  for (const struct object *other = device->object->owned; other; other = other->next)
    if (queue->waits_for_default && other->kind == KIND_QUEUE)
      start = greatest(start, other->queue.busy_until);
  for (u64 i = 0; i < command->dependency_count; i++) {
    const struct event *event = &command->dependencies[i].event->event;
    start = greatest(start, event->end);
    if (event->failure) command->failure = event->failure;
  }
  return start;
}

static u64 duration_of(const struct command *command) {
  const struct device *device = command->queue->device->as_device;
  const struct transfer *transfer = &command->transfer;
  double bytes = (double)(transfer->width * transfer->height * transfer->depth);
  if (command->action == KERNEL)
    return device->kernel_ns + (u64)((double)command->items * device->item_ns);
  return command->action == MARK ? 0 : 1 + (u64)(bytes * device->byte_ns);
}

static void place(const struct command *command, u64 start, u64 end) {
  struct queue *queue = &command->queue->queue;
  struct device *device = command->queue->device->as_device;
  queue->busy_until = greatest(queue->busy_until, end);
  device->busy_until = greatest(device->busy_until, end);
  if (queue->waits_for_default)
    device->busy_for_default_until = greatest(device->busy_for_default_until, end);
  if (command->opens) command->opens->event.start = start;
  put(command->stamp, 8, device_time(device, start));
  if (command->resets) event_reopen(&command->resets->event);
  if (!command->closes) return;
  struct event *event = &command->closes->event;
  event->end = end, event->failure = command->failure,
  event->scheduled += event->scheduled < event->submitted;
}

/* False for a host task, which stays pending until the worker has run it. */
static bool try_to_run(struct command *command, u64 now) {
  u64 start = start_of(command, now);
  if (command->task.callback.function && !command->failure)
    return command->ready = start, worker_wake(), false;
  if (!command->failure) command_apply(command);
  place(command, start, start + duration_of(command));
  return true;
}

bool schedule_submit(struct command *command) {
  u64 now = host_time();
  if (command->opens) command->opens->event.queued = now;
  if (!is_blocked(command) && try_to_run(command, now)) {
    if (command->closes && command->closes->event.is_latch) schedule_settle();
    return true;
  }
  if (!(*pending_end = command_keep(command))) return false;
  pending_end = &(*pending_end)->next;
  return true;
}

static void remove_pending(struct command **link) {
  struct command *command = *link;
  if (!(*link = command->next)) pending_end = link;
  command_drop(command);
}

void schedule_settle(void) {
  u64 now = host_time();
  for (struct command **link = &pending; *link;)
    if (!(*link)->ready && !is_blocked(*link) && try_to_run(*link, now)) {
      bool may_free_earlier_ones = (*link)->closes && (*link)->closes->event.is_latch;
      remove_pending(link);
      if (may_free_earlier_ones) link = &pending;
    } else {
      link = &(*link)->next;
    }
  model_changed();
}

u64 schedule_run_host_tasks(void) {
  for (;;) {
    struct command *task = NULL, **link = &pending;
    for (struct command *command = pending; command; command = command->next)
      if (command->ready && (!task || command->ready < task->ready)) task = command;
    if (!task || task->ready > host_time()) return task ? task->ready : 0;
    task->task.list = (u64)task->payload;
    model_unlock(), notice_deliver(&task->task), model_lock();
    place(task, task->ready, host_time());
    while (*link != task) link = &(*link)->next;
    remove_pending(link);
    schedule_settle();
  }
}

bool schedule_is_busy(const struct object *object, u64 *until) {
  bool is_queue = object->kind == KIND_QUEUE;
  *until = 0;
  for (const struct command *command = pending; command; command = command->next)
    if (is_queue
            ? precedes(command, &(struct command){.queue = (void *)object, .follows_all = true})
            : command->queue->device == object)
      return true;
  *until = is_queue ? object->queue.busy_until : object->as_device->busy_until;
  if (is_queue && object->queue.is_default)
    *until = greatest(*until, object->device->as_device->busy_for_default_until);
  return *until > host_time();
}
