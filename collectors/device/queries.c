#include "device/queries.h"

#include <string.h>

/* The parameters of every query. */
enum { OBJECT, NAME, SIZE, VALUE, SIZE_OUT };
enum { CL_INVALID_VALUE = -30, CL_QUEUE_PROPERTIES_ARRAY = 0x1098, NO_SUCH_QUERY = 0x7ffffffe };

/* The events of finished work that are still held would count as references. */
void queries_before_owner(struct observed *observed) {
  const struct dialect *dialect = dialect_of(observed->hook->layer);
  u32 name = enum_argument(observed, NAME);
  if (name == dialect->queue_references || name == dialect->context_references ||
      name == dialect->memory_references)
    harvest_all(observed->hook, queue_argument(observed));
}

/* Drivers give the empty list {0} back as it is, or as nothing, so a queue is made to find out. */
COLD static bool driver_keeps_empty_list(const struct hook *hook, const struct queue *queue) {
  void *(*create)(void *, u64, const u64 *, int32_t *) =
      function_beside(hook, "clCreateCommandQueueWithProperties");
  int32_t (*release)(void *) = function_beside(hook, "clReleaseCommandQueue");
  size_t size = sizeof(u64);
  struct call guard;
  own_calls_begin(&guard, hook);
  void *twin = create && release ? create(queue->context, queue->clock, queue->given, NULL) : NULL;
  if (twin) {
    ((get_info *)hook->target)(twin, CL_QUEUE_PROPERTIES_ARRAY, 0, NULL, &size);
    release(twin);
  }
  own_calls_end(&guard);
  return size;
}

void queries_before_queue(struct observed *observed) {
  queries_before_owner(observed);
  struct timing *timing = timing_of(observed);
  const struct queue *queue = timing->queue = queue_argument(observed);
  timing->is_hidden = queue && queue->is_forced && queue->is_made_by_list &&
                      enum_argument(observed, NAME) == CL_QUEUE_PROPERTIES_ARRAY;
  if (!timing->is_hidden) return;
  /* The runtime still says whether it knows the query. */
  observed_replace(observed, SIZE, 0);
  observed_replace(observed, VALUE, 0);
  observed_replace(observed, SIZE_OUT, (u64)&timing->taken);
}

READS_FOREIGN void queries_after_queue(struct observed *observed) {
  const struct queue *queue = timing_of(observed)->queue;
  if (observed->status || !queue || !queue->is_forced) return;
  const struct dialect *dialect = queue->runtime->dialect;
  loose32 *value = pointer_argument(observed, VALUE);
  if (value && enum_argument(observed, NAME) == dialect->queue_flags) *value &= ~dialect->profiling;
  if (!timing_of(observed)->is_hidden) return;
  size_t size = queue->given_words * sizeof(u64), *size_out = pointer_argument(observed, SIZE_OUT);
  if (queue->given_words == 1 && !driver_keeps_empty_list(observed->hook, queue)) size = 0;
  if (value && (size_t)pointer_argument(observed, SIZE) < size)
    return (void)(observed->status = CL_INVALID_VALUE);
  if (value) memcpy(value, queue->given, size);
  if (size_out) *size_out = size;
}

static bool asks_for(const struct observed *observed, u32 name) {
  return enum_argument(observed, NAME) == name && pointer_argument(observed, VALUE);
}

void queries_before_event(struct observed *observed) {
  if (asks_for(observed, dialect_of(observed->hook->layer)->event_references))
    harvest_all(observed->hook, NULL);
}

static enum verdict leave_out_reference(struct queue *queue, struct command *command, void *data) {
  (void)queue;
  if (command->event == pointer_argument(data, OBJECT)) --*(loose32 *)pointer_argument(data, VALUE);
  return COMMAND_KEPT;
}

READS_FOREIGN void queries_after_event(struct observed *observed) {
  const struct dialect *dialect = dialect_of(observed->hook->layer);
  if (observed->status) return;
  if (asks_for(observed, dialect->event_status) && !*(loose32 *)pointer_argument(observed, VALUE))
    harvest_all(observed->hook, NULL);
  if (asks_for(observed, dialect->event_references))
    FOR_EACH_QUEUE (queue)
      if (pending_count(queue) && queue->runtime->dialect == dialect)
        harvest_visit(queue, leave_out_reference, observed);
}

static bool any_is_forced(const struct dialect *dialect) {
  FOR_EACH_QUEUE (queue)
    if (queue->is_forced && queue->runtime->dialect == dialect) return true;
  return false;
}

void queries_before_profiling(struct observed *observed) {
  const struct dialect *dialect = dialect_of(observed->hook->layer);
  void *event = pointer_argument(observed, OBJECT);
  const struct runtime *runtime =
      event && any_is_forced(dialect) ? runtime_for(observed->hook, event) : NULL;
  if (!runtime) return;
  struct call guard;
  own_calls_begin(&guard, observed->hook);
  const struct queue *queue = queue_of_event(runtime, event);
  bool is_hidden = queue && queue->is_forced;
  /* A timestamp is there to be read on any queue. */
  if (is_hidden && dialect->timestamp_command) {
    u32 type = 0;
    runtime->event_info(event, dialect->event_type, sizeof type, &type, NULL);
    is_hidden = type != dialect->timestamp_command;
  }
  own_calls_end(&guard);
  /* XPTI cannot skip a call, but a query that does not exist writes nothing and never waits. */
  if ((timing_of(observed)->is_hidden = is_hidden)) observed_replace(observed, NAME, NO_SUCH_QUERY);
}

void queries_after_profiling(struct observed *observed) {
  if (timing_of(observed)->is_hidden)
    observed->status = (int32_t)dialect_of(observed->hook->layer)->no_profiling;
  else if (!observed->status)
    harvest_all(observed->hook, NULL);
}
