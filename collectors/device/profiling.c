#include "device/profiling.h"

#include <string.h>

#include "call/lane.h"

/* Unified Runtime's ur_queue_properties_t, in words. */
enum { UR_TYPE, UR_NEXT, UR_FLAGS, UR_WORDS };

bool profiling_times_ur;

/* Unified Runtime's contexts whose work the OpenCL layer times. */
static void *contexts_on_opencl[1024];
static unsigned contexts_noted;

/* A function that creates an object gives it as its result, or through its last parameter. */
READS_FOREIGN static void *created(const struct observed *observed) {
  if (dialect_of(observed->hook->layer)->api == DEVICE_OPENCL)
    return (void *)observed->frame->result[0];
  return load_pointer(pointer_argument(observed, observed->hook->function->location_count - 1u));
}

static void **find_context(const void *context) {
  for (u64 i = 0; context && i < least(contexts_noted, LENGTH(contexts_on_opencl)); i++)
    if (contexts_on_opencl[i] == context) return &contexts_on_opencl[i];
  return NULL;
}

void profiling_note_native_context(struct observed *observed) {
  u32 slot = observed->call->slot;
  for (const struct open_call *open; (open = enclosing_call(observed->call, &slot));)
    if (role_of(open->hook)->kind == ROLE_WRAP_CONTEXT)
      timing_in(observed, open->call)->is_beneath = true;
}

void profiling_after_wrap_context(struct observed *observed) {
  if (observed->status) return;
  void **known = find_context(created(observed));
  if (known) *known = NULL;
  if (!timing_of(observed)->is_beneath) return;
  unsigned slot = __atomic_fetch_add(&contexts_noted, 1, __ATOMIC_RELAXED);
  contexts_on_opencl[slot % LENGTH(contexts_on_opencl)] = created(observed);
}

/* The three return where the flags are in `passed`, or NULL if the properties cannot be copied. */
READS_FOREIGN static u64 *copy_list(struct queue *queue, const loose64 *list, u32 flags_key) {
  u64 *flags = NULL;
  unsigned count = 0;
  for (; list; count += 2) {
    if (count + 2 > PROPERTY_WORDS || !application_can_read(list + count, sizeof *list))
      return NULL;
    queue->given_words = (u8)(count + 1);
    if (!list[count]) break;
    if (!application_can_read(list + count + 1, sizeof *list)) return NULL;
    for (unsigned i = count; i < count + 2; i++) queue->given[i] = queue->passed[i] = list[i];
    if (list[count] == flags_key) flags = &queue->passed[count + 1];
  }
  queue->is_made_by_list = true;
  if (flags) return flags;
  queue->passed[count] = flags_key;
  return &queue->passed[count + 1];
}

READS_FOREIGN static u64 *copy_record(struct queue *queue, const void *record, u32 type) {
  size_t size = UR_FLAGS * sizeof(u64) + sizeof(u32);
  queue->passed[UR_TYPE] = type;
  if (record && !application_can_read(record, size)) return NULL;
  if (record) memcpy(queue->passed, record, size);
  return &queue->passed[UR_FLAGS];
}

static u64 *copy_flags(struct queue *queue, const void *flags) {
  *queue->passed = (u64)flags;
  return queue->passed;
}

void profiling_before_create(struct observed *observed) {
  const struct role *role = role_of(observed->hook);
  const struct dialect *dialect = dialect_of(observed->hook->layer);
  void *context = pointer_argument(observed, role->device - 1u);
  const struct runtime *runtime = runtime_for(observed->hook, context);
  u64 device = word_argument(observed, role->device);
  struct queue *queue = timing_of(observed)->queue = runtime ? queue_claim(runtime, device) : NULL;
  if (!queue) return;
  queue->context = context;
  if (dialect->api == DEVICE_UR && find_context(context)) queue->timing = QUEUE_TIMED_BENEATH;
  if (queue->timing || role->flags & ROLE_ADOPTS) return;
  void *given = pointer_argument(observed, role->properties);
  u64 *flags = dialect->api == DEVICE_UR ? copy_record(queue, given, dialect->queue_properties_type)
               : role->flags & ROLE_BY_LIST ? copy_list(queue, given, dialect->queue_flags)
                                            : copy_flags(queue, given);
  if (!flags || *flags & dialect->without_events) return;
  queue->timing = QUEUE_TIMED;
  if (dialect->api == DEVICE_UR) profiling_times_ur = true;
  queue->is_in_order = !(*flags & dialect->out_of_order);
  if (*flags & dialect->profiling) return;
  queue->is_forced = true;
  *flags |= dialect->profiling;
  observed_replace(observed, role->properties,
                   role->flags & ROLE_BY_LIST ? (u64)queue->passed : *flags);
}

void profiling_after_create(struct observed *observed) {
  static const struct runtime *latest;
  struct queue *queue = timing_of(observed)->queue;
  if (observed->status) {
    if (queue) __atomic_store_n(&queue->references, 0, __ATOMIC_RELEASE);
    return;
  }
  queue_publish(queue, queue_key(observed->hook, created(observed)));
  if (queue && queue->timing == QUEUE_TIMED &&
      __atomic_exchange_n(&latest, queue->runtime, __ATOMIC_RELAXED) != queue->runtime)
    harvest_at_exit();
}

/* clSetCommandQueueProperty(queue, properties, enable, old_properties) */
READS_FOREIGN void profiling_after_change(struct observed *observed) {
  struct queue *queue = observed->status ? NULL : queue_argument(observed);
  if (!queue) return;
  const struct dialect *dialect = queue->runtime->dialect;
  u64 changed = (u64)pointer_argument(observed, 1), *old = pointer_argument(observed, 3);
  if (old && queue->is_forced) *old &= ~(u64)dialect->profiling;
  if (changed & dialect->out_of_order) queue->is_in_order = false;
  if (changed & dialect->profiling) queue->is_forced = false;
}
