/* The observer that times device work. docs/device-timing.md says what it promises.
 * Waits harvest before their return is recorded, so a command never ends after a wait for it. */
#include <string.h>

#include "device/hip.h"
#include "device/profiling.h"
#include "device/queries.h"
#include "settings.h"

typedef void step(struct observed *observed);

static bool has_destructors;

static bool is_hip(const struct observed *observed) {
  return dialect_of(observed->hook->layer)->api == DEVICE_HIP;
}

static void before_enqueue(struct observed *observed) {
  (is_hip(observed) ? hip_before_enqueue : events_before_enqueue)(observed);
}

static void after_enqueue(struct observed *observed) {
  (is_hip(observed) ? hip_after_enqueue : events_after_enqueue)(observed);
}

static void after_wait(struct observed *observed) {
  /* HIP's failed call has just set the error that the program will ask for. */
  if (!observed->status || !is_hip(observed)) harvest_all(observed->hook, queue_argument(observed));
}

static void after_retain(struct observed *observed) {
  struct queue *queue = observed->status ? NULL : queue_argument(observed);
  if (queue) __atomic_add_fetch(&queue->references, 1, __ATOMIC_RELAXED);
}

static void visit_all(const struct observed *observed, bool only_released, visitor *visit) {
  FOR_EACH_QUEUE (queue)
    if (pending_count(queue) && queue->runtime->hook->layer == observed->hook->layer &&
        !(only_released && queue->references > 0))
      harvest_visit(queue, visit, NULL);
}

static void before_release(struct observed *observed) { harvest_all(observed->hook, NULL); }

/* An event can keep its buffers and context alive, and so put off their destructor callbacks. */
static void after_release(struct observed *observed) {
  if (has_destructors && dialect_of(observed->hook->layer)->api == DEVICE_OPENCL &&
      !harvest_is_in_callback())
    visit_all(observed, false, event_watch);
}

static void before_release_queue(struct observed *observed) {
  if (is_hip(observed)) return hip_before_destroy(observed);
  struct queue *queue = queue_argument(observed);
  if (!queue) return;
  harvest_queue(queue, false);
  /* Adapters finish a queue when they destroy it, which an event of ours would put off. */
  if (queue->references == 1 && queue->runtime->dialect->api == DEVICE_UR)
    harvest_visit(queue, event_let_go, queue);
  if (queue->references > 0) __atomic_sub_fetch(&queue->references, 1, __ATOMIC_RELEASE);
}

static void after_release_queue(struct observed *observed) {
  after_wait(observed);
  after_release(observed);
}

/* Unified Runtime's events may not outlive their context. */
static void before_release_context(struct observed *observed) {
  harvest_all(observed->hook, NULL);
  if (dialect_of(observed->hook->layer)->api == DEVICE_UR) visit_all(observed, true, event_let_go);
}

static void before_close(struct observed *observed) {
  if (is_hip(observed)) return hip_before_reset(observed);
  visit_all(observed, false, event_let_go);
}

/* clGetContextInfo, or clCreateContext, whose status is not its result. */
static void before_native_context(struct observed *observed) {
  profiling_note_native_context(observed);
  if (observed->hook->function->status != STATUS_POINTED_TO) queries_before_owner(observed);
}

static void note_destructor(struct observed *observed) {
  (void)observed;
  has_destructors = true;
}

static void after_capture(struct observed *observed) {
  struct queue *queue = observed->status ? NULL : queue_argument(observed);
  if (queue) queue->is_capturing = role_of(observed->hook)->kind == ROLE_BEGIN_CAPTURE;
}

static const struct {
  step *before, *after;
} steps[ROLE_KINDS] = {
    [ROLE_COMMAND] = {before_enqueue, after_enqueue},
    [ROLE_ORDERING] = {before_enqueue, after_enqueue},
    [ROLE_CREATE_QUEUE] = {profiling_before_create, profiling_after_create},
    [ROLE_RETAIN_QUEUE] = {NULL, after_retain},
    [ROLE_RELEASE_QUEUE] = {before_release_queue, after_release_queue},
    [ROLE_CHANGE_QUEUE] = {NULL, profiling_after_change},
    [ROLE_QUEUE_INFO] = {queries_before_queue, queries_after_queue},
    [ROLE_EVENT_INFO] = {queries_before_event, queries_after_event},
    [ROLE_PROFILING_INFO] = {queries_before_profiling, queries_after_profiling},
    [ROLE_OWNER_INFO] = {queries_before_owner, NULL},
    [ROLE_WAIT] = {NULL, after_wait},
    [ROLE_RELEASE_MEMORY] = {before_release, after_release},
    [ROLE_RELEASE_CONTEXT] = {before_release_context, after_release},
    [ROLE_SET_DESTRUCTOR] = {note_destructor, NULL},
    [ROLE_CLOSE] = {before_close, NULL},
    [ROLE_WRAP_CONTEXT] = {NULL, profiling_after_wrap_context},
    [ROLE_NATIVE_CONTEXT] = {before_native_context, NULL},
    [ROLE_BEGIN_CAPTURE] = {NULL, after_capture},
    [ROLE_END_CAPTURE] = {NULL, after_capture},
    [ROLE_TAKE_ERROR] = {NULL, hip_after_error_query},
    [ROLE_PEEK_ERROR] = {NULL, hip_after_error_query},
};

/* With OpenCL beneath it, Unified Runtime's many waits and polls have nothing to harvest. */
static bool concerns(const struct observed *observed) {
  if (dialect_of(observed->hook->layer)->api != DEVICE_UR || profiling_times_ur) return true;
  u8 kind = role_of(observed->hook)->kind;
  return kind != ROLE_WAIT && kind != ROLE_EVENT_INFO;
}

static void before(struct observed *observed) {
  const struct role *role = role_of(observed->hook);
  struct timing *timing = timing_of(observed);
  /* Another observer may have kept the call from the runtime. */
  timing->reaches_runtime = !observed->target || observed->target == observed->hook->target;
  if (timing->reaches_runtime && steps[role->kind].before) steps[role->kind].before(observed);
  if (!timing->reaches_runtime && role->kind == ROLE_COMMAND && observed->call->recorded)
    mark_call(observed->call, OUTCOME_NO_WORK);
}

static void after(struct observed *observed) {
  step *next = steps[role_of(observed->hook)->kind].after;
  if (next && timing_of(observed)->reaches_runtime) next(observed);
}

/* Bounds what a program that never waits can leave pending. */
static void done(struct observed *observed) {
  const struct timing *timing = timing_of(observed);
  if (timing->call && timing->queue && !observed->status && pending_is_due(timing->queue))
    harvest_queue(timing->queue, false);
}

static bool records_commands_of(const struct plan *plan) {
  if (!settings_want_api(plan_at(plan, plan->api))) return false;
  for (u32 i = 0; i < plan->function_count; i++) {
    const struct function *function = plan_function(plan, i);
    if (role_in(&(struct layer){.plan = plan}, function)->kind == ROLE_COMMAND &&
        settings_want_function(plan_at(plan, function->name)))
      return true;
  }
  return false;
}

/* A filter that leaves out every command leaves nothing to time, so those calls cost nothing. */
static bool has_work(void) {
  static enum { UNKNOWN, NO, YES } answer;
  for (unsigned i = 0; i < plan_count && !answer; i++)
    if (records_commands_of(plans[i])) answer = YES;
  if (!answer) answer = NO;
  return answer == YES;
}

static bool wants(const struct layer *layer, const struct function *function) {
  return !settings.no_device_timing && layer->is_known && role_in(layer, function)->kind &&
         strcmp(layer->api->name, "ur_adapter") && has_work();
}

OBSERVER(90, device_timing) = {
    .wants = wants,
    .concerns = concerns,
    .at = {[OBSERVE_BEFORE] = before, [OBSERVE_AFTER] = after, [OBSERVE_DONE] = done},
    .scratch_words = sizeof(struct timing) / sizeof(u64),
};
