#include "mock/device.h"
#include "mock/work.h"

static bool is_busy(const struct object *object, u64 *until) {
  if (object->kind != KIND_EVENT) return schedule_is_busy(object, until);
  const struct event *event = &object->event;
  *until = event->scheduled == event->submitted ? event->end : 0;
  return !event_is_complete(event, host_time());
}

bool wait_for(struct call *call, struct object *object, bool only_polls) {
  bool is_event = object->kind == KIND_EVENT;
  struct object *graph = is_event                     ? event_capture(object)
                         : object->kind == KIND_QUEUE ? queue_capture(object)
                                                      : NULL;
  if (graph)
    return graph->recording.is_spoilt = true,
           fail(call, is_event ? CAPTURED_EVENT : WHILE_CAPTURING);
  u64 until;
  if (only_polls) return !is_busy(object, &until) || fail(call, NOT_READY);
  for (object_hold(object); is_busy(object, &until);) model_sleep(until);
  bool has_failed = is_event && object->event.failure;
  object_let_go(object);
  return !has_failed || fail(call, WAITED_FOR_FAILURE);
}

static bool wait_a_while(struct call *call, u64 patience) {
  struct object *object = object_hold(call->subject);
  u64 until, deadline = host_time() + patience;
  bool is_late;
  while ((is_late = is_busy(object, &until)) && host_time() < deadline)
    model_sleep(until ? least(until, deadline) : deadline);
  object_let_go(object);
  return !is_late || fail(call, NOT_READY);
}

bool await(struct call *call, const struct await *request) {
  if (request->whole_device) return !call->device || wait_for(call, call->device, false);
  if (!call->subject) return fail(call, BAD_VALUE);
  if (request->patience && !request->only_polls) return wait_a_while(call, request->patience);
  if (!request->count) return wait_for(call, call->subject, request->only_polls);
  bool fine = true;
  for (u64 i = 0; i < request->count; i++) {
    struct object *event = object_find(request->events[i]); /* another thread may have ended it */
    if (event) fine &= wait_for(call, event, false);
  }
  return fine;
}

bool set_up_queue(struct call *call, const struct set_up_queue *request) {
  struct queue *queue = &call->created->queue;
  queue->is_timed = request->is_timed, queue->is_unordered = request->is_unordered;
  queue->waits_for_default = request->waits_for_default;
  queue->is_synchronous = request->is_synchronous;
  if (!request->is_list) return true;
  struct call inner = {.api = call->api, .device = call->device};
  if (!create(&inner, KIND_COMMAND_BUFFER)) return fail(call, NO_MEMORY);
  queue->list = object_hold(inner.created);
  object_release(inner.created);
  return true;
}

bool set_up_event(struct call *call, const struct set_up_event *request) {
  call->created->event = (struct event){.submitted = request->is_user || request->is_latch,
                                        .scheduled = request->is_signalled,
                                        .is_latch = request->is_latch,
                                        .is_user = request->is_user,
                                        .is_timed = request->is_timed,
                                        .command_type = request->command_type};
  return true;
}

bool complete(struct call *call, const struct complete *request) {
  struct event *event = &call->subject->event;
  if (!event->is_user) return fail_handle(call, KIND_EVENT);
  if (request->status > 0) return fail(call, BAD_VALUE);
  if (event->scheduled) return fail(call, BAD_OPERATION);
  event->scheduled = 1, event->failure = request->status, event->end = host_time();
  schedule_settle();
  return true;
}

bool set_latch(struct call *call, const struct set_latch *request) {
  struct event *event = &call->subject->event;
  if (!request->is_signalled) return event_reopen(event), true;
  event->scheduled = event->submitted, event->start = event->end = host_time();
  schedule_settle();
  return true;
}

bool elapsed(struct call *call, const struct elapsed *request) {
  struct object *ends[] = {object_find(request->start), object_find(request->end)};
  u64 times[2];
  for (int i = 0; i < 2; i++) {
    if (!wait_for(call, ends[i], true)) return false;
    if (!ends[i]->event.is_timed || !ends[i]->event.submitted) return fail_handle(call, KIND_EVENT);
    times[i] = device_time(ends[i]->device->as_device, ends[i]->event.end);
  }
  if (ends[0]->device != ends[1]->device) return fail_handle(call, KIND_EVENT);
  if (!request->milliseconds) return fail(call, NULL_POINTER);
  *request->milliseconds = (float)((double)(int64_t)(times[1] - times[0]) / 1e6);
  return true;
}
