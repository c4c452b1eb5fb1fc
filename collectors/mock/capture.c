/* Graphs and command buffers: commands in the order of their recording. */
#include "mock/work.h"

static struct object *if_capturing(struct object *graph) {
  return graph && graph->recording.is_capturing ? graph : NULL;
}

struct object *queue_capture(const struct object *queue) {
  return if_capturing(queue->queue.capture);
}

struct object *event_capture(const struct object *event) {
  return if_capturing(event->event.capture);
}

void capture_join(struct object **member, struct object *graph) {
  struct object *before = *member;
  *member = object_hold(graph);
  object_let_go(before);
}

bool capture(struct call *call, const struct capture *request) {
  struct object *queue = call->subject, *graph = queue_capture(queue);
  if (request->begins == !!graph) return fail(call, BAD_OPERATION);
  if (!request->begins) {
    bool is_spoilt = graph->recording.is_spoilt;
    graph->recording.is_capturing = graph->recording.is_spoilt = false;
    if (!is_spoilt && request->graph && !graph->references) graph->references = 1;
    put(request->graph, 8, is_spoilt ? 0 : handle_of(call, graph));
    capture_join(&queue->queue.capture, NULL);
    return !is_spoilt || fail(call, CAPTURE_SPOILT);
  }
  if (queue->queue.is_default) return fail(call, WHILE_CAPTURING);
  /* A graph that held its queue would never let it end. */
  struct call inner = {.api = call->api, .device = call->device, .context = call->context};
  if (!(graph = object_find(request->into)) && !create(&inner, KIND_GRAPH))
    return fail(call, NO_MEMORY);
  capture_join(&queue->queue.capture, graph ? graph : inner.created);
  queue->queue.capture->recording.is_capturing = true;
  if (inner.created) object_release(inner.created);
  return true;
}

bool recording_add(struct call *call, struct object *into, const struct command *command) {
  struct recording *recording = &into->recording;
  struct command *kept = command_keep(command);
  if (!kept) return fail(call, NO_MEMORY);
  *(recording->count++ ? &recording->last->next : &recording->first) = kept;
  recording->last = kept;
  return true;
}

bool duplicate(struct call *call, const struct duplicate *request) {
  const struct recording *source = &object_find(request->source)->recording;
  const struct command *command = source->first;
  for (u32 left = source->count; left--; command = command->next)
    if (!recording_add(call, call->created, command)) return false;
  return true;
}
