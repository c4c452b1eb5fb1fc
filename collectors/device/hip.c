#include "device/hip.h"

#include "trace/process.h"

enum { NO_DEVICE = 100, NOT_READY = 600, CAPTURE_MODE_RELAXED = 2 };
#define PER_THREAD_STREAM ((void *)2)
#define DEVICE_LIMIT (POOL_LIMIT - 1)
#define DEVICE_KEY_SHIFT 56
/* A float of milliseconds resolves 8 ns up to here. */
#define PRECISE_MILLISECONDS 128
#define FIRST_ANCHOR_NS (1ull << 50)

/* HIP gives only the time between two events, so each device's clock is a chain of anchors. */
static struct anchor {
  void *event;
  u64 nanoseconds;
  u32 restarts; /* each begins another clock */
  int pid, user;
} anchors[DEVICE_LIMIT];

static bool has_no_device;
/* The program's last error, when an own call has overwritten it in the runtime. */
static __thread int displaced_error __attribute__((tls_model("initial-exec")));

/* In any other mode, querying an event would invalidate a capture, even another thread's. */
void hip_state_save(struct hip_state *state, const struct runtime *runtime) {
  *state = (struct hip_state){runtime->peek_error(), CAPTURE_MODE_RELAXED};
  runtime->exchange_capture_mode(&state->capture_mode);
}

/* Before release 7 every call sets the last error, so an own call comes last that succeeds. */
void hip_state_restore(struct hip_state *state, const struct runtime *runtime) {
  if (runtime->peek_error() != state->error) {
    runtime->take_error();
    if (state->error) displaced_error = state->error;
  }
  runtime->exchange_capture_mode(&state->capture_mode);
}

void hip_after_error_query(struct observed *observed) {
  if (!observed->status) observed->status = displaced_error;
  if (role_of(observed->hook)->kind == ROLE_TAKE_ERROR) displaced_error = 0;
}

static int64_t nanoseconds(float milliseconds) {
  return (int64_t)((double)milliseconds * 1e6 + (milliseconds < 0 ? -0.5 : 0.5));
}

static bool read_times(const struct runtime *runtime, struct anchor *anchor,
                       struct command *command, struct times *times) {
  float since = 0, lasted = 0;
  if (runtime->elapsed_time(&lasted, command->start_event, command->event)) return false;
  if (anchor->pid != process->pid ||
      (anchor->event && runtime->elapsed_time(&since, anchor->event, command->start_event)))
    anchor->event = NULL;
  if (!anchor->event) {
    anchor->nanoseconds = FIRST_ANCHOR_NS;
    anchor->pid = process->pid;
    anchor->restarts++;
  }
  times->clock |= (u64)anchor->restarts << 8;
  times->start = anchor->nanoseconds + (u64)nanoseconds(since);
  times->end = times->start + (u64)nanoseconds(lasted < 0 ? 0 : lasted);
  if (!anchor->event || since + lasted > PRECISE_MILLISECONDS) {
    void *spare = anchor->event;
    anchor->event = command->event;
    anchor->nanoseconds = times->end;
    command->event = spare;
  }
  return true;
}

enum verdict hip_read(struct queue *queue, struct command *command, void *data) {
  (void)data;
  struct anchor *anchor = &anchors[queue->clock];
  int status = queue->runtime->query_event(command->event);
  if (status == NOT_READY ||
      __atomic_exchange_n(&anchor->user, process->pid, __ATOMIC_ACQUIRE) == process->pid)
    return COMMAND_RUNNING;
  struct times times = {.clock = queue->clock};
  bool timed = !status && read_times(queue->runtime, anchor, command, &times);
  __atomic_store_n(&anchor->user, 0, __ATOMIC_RELEASE);
  mark_command(command, timed ? OUTCOME_TIMED : OUTCOME_UNTIMED, times);
  return COMMAND_OVER;
}

READS_FOREIGN static void *stream_argument(const struct observed *observed) {
  const struct role *role = role_of(observed->hook);
  u8 *stream = role->queue == ABSENT ? NULL : pointer_argument(observed, role->queue);
  if (stream && role->queue_offset != ABSENT)
    stream = (u8 *)application_word((u64)stream + role->queue_offset);
  return stream || !(role->flags & ROLE_PER_THREAD) ? stream : PER_THREAD_STREAM;
}

static u64 stream_key(const struct hook *hook, const void *stream, u64 device) {
  return queue_key(hook, stream) ^ device << DEVICE_KEY_SHIFT;
}

static void forget_events(void) {
  pools_forget();
  for (unsigned i = 0; i < DEVICE_LIMIT; i++) anchors[i].event = NULL;
}

static struct queue *known_stream(const struct runtime *runtime, u64 key) {
  struct queue *queue = queue_find(key);
  return queue && queue->runtime == runtime && queue->references ? queue : NULL;
}

/* Threads may first use a stream, or a runtime, at the same moment. */
COLD static struct queue *add_stream(const struct runtime *runtime, void *stream, u64 device) {
  static const struct runtime *latest;
  u64 key = stream_key(runtime->hook, stream, device), mask = process_lock(&process->streams_lock);
  bool is_new_runtime = latest != runtime;
  latest = runtime;
  if (is_new_runtime) forget_events();
  struct queue *queue = known_stream(runtime, key);
  if (!queue && (queue = queue_claim(runtime, device))) {
    queue->timing = QUEUE_TIMED;
    /* All threads' own streams share one handle. */
    queue->is_in_order = stream != PER_THREAD_STREAM;
    queue_publish(queue, key);
  }
  process_unlock(&process->streams_lock, mask);
  if (is_new_runtime) harvest_at_exit();
  return queue;
}

static struct queue *stream_entry(const struct runtime *runtime, void *stream, u64 device) {
  struct queue *queue = known_stream(runtime, stream_key(runtime->hook, stream, device));
  return likely(queue) ? queue : add_stream(runtime, stream, device);
}

static void record_start(const struct runtime *runtime, void *stream, struct timing *timing) {
  int device = 0, capturing = 0, status = runtime->get_device(&device);
  if (status == NO_DEVICE) has_no_device = true;
  if (status || (unsigned)device >= DEVICE_LIMIT || runtime->is_capturing(stream, &capturing) ||
      (timing->is_hidden = capturing) ||
      !(timing->queue = stream_entry(runtime, stream, (u64)device)))
    return;
  struct command *command = command_take((unsigned)device + 1);
  if (!command) return;
  if ((command->event || !runtime->create_event(&command->event)) &&
      (command->start_event || !runtime->create_event(&command->start_event)) &&
      !runtime->record_event(command->start_event, stream))
    timing->taken = command;
  else
    command_give_back(command);
}

void hip_before_enqueue(struct observed *observed) {
  struct timing *timing = timing_of(observed);
  if (!observed->call->recorded || observed->hook->mode != HOOK_RECORDED) return;
  timing->call = observed->call;
  const struct runtime *runtime = has_no_device ? NULL : runtime_for(observed->hook, NULL);
  if (!runtime || role_of(observed->hook)->flags & ROLE_MANY_QUEUES) return;
  struct call guard;
  own_calls_begin(&guard, observed->hook);
  /* If a call that succeeds clears the last error here, so will the program's own. */
  int error = runtime->peek_error();
  record_start(runtime, stream_argument(observed), timing);
  if (!timing->taken && !timing->is_hidden && runtime->peek_error() != error) {
    runtime->take_error();
    if (error && !has_no_device) displaced_error = error;
  }
  own_calls_end(&guard);
}

static bool record_stop(struct observed *observed, struct timing *timing) {
  const struct runtime *runtime = timing->queue->runtime;
  struct command *command = timing->taken;
  struct call guard;
  own_calls_begin(&guard, observed->hook);
  int error = runtime->peek_error();
  bool recorded = !runtime->record_event(command->event, stream_argument(observed));
  if (!recorded) runtime->take_error();
  if (!recorded && error) displaced_error = error;
  own_calls_end(&guard);
  return recorded;
}

void hip_after_enqueue(struct observed *observed) {
  struct timing *timing = timing_of(observed);
  bool is_submitted = timing->call && !observed->status;
  if (is_submitted && timing->is_hidden) return mark_call(timing->call, OUTCOME_NO_WORK);
  if (is_submitted) untimed_add(1);
  if (is_submitted && timing->taken && record_stop(observed, timing)) {
    command_submit(timing->queue, timing->taken, timing->call);
    if (role_of(observed->hook)->queue == ABSENT) harvest_all(observed->hook, NULL);
    return;
  }
  if (timing->taken) command_give_back(timing->taken);
  if (is_submitted) mark_call(timing->call, OUTCOME_UNTIMED);
}

void hip_before_destroy(struct observed *observed) {
  FOR_EACH_QUEUE (queue)
    if (queue->clock < DEVICE_LIMIT &&
        queue == queue_find(stream_key(observed->hook, stream_argument(observed), queue->clock)))
      __atomic_store_n(&queue->references, 0, __ATOMIC_RELEASE);
}

static enum verdict read_or_drop(struct queue *queue, struct command *command, void *data) {
  if (hip_read(queue, command, data) != COMMAND_OVER)
    mark_command(command, OUTCOME_UNTIMED, (struct times){0});
  return COMMAND_OVER;
}

/* A reset destroys the events. */
void hip_before_reset(struct observed *observed) {
  FOR_EACH_QUEUE (queue)
    if (pending_count(queue) && queue->runtime->hook->layer == observed->hook->layer)
      harvest_visit(queue, read_or_drop, NULL);
  forget_events();
  displaced_error = 0;
}
