#include "mock/work.h"

#include <stdlib.h>

#include "mock/device.h"

static bool describe_transfer(struct call *call, const struct work *request,
                              struct command *command) {
  struct transfer *transfer = &command->transfer;
  u64 element =
      request->in_bytes ? 1 : greatest(place_element(&request->to), place_element(&request->from));
  transfer->height = request->height, transfer->depth = request->depth;
  if (__builtin_mul_overflow(request->width, element, &transfer->width))
    return fail(call, OUT_OF_BOUNDS);
  if (!transfer->width || !transfer->height || !transfer->depth)
    return command->action = OTHER, true;
  if (!place_resolve(call, &request->to, request->in_bytes, transfer, &transfer->to)) return false;
  if (request->action == COPY)
    return place_resolve(call, &request->from, request->in_bytes, transfer, &transfer->from);
  if (request->action == MAP) return true;
  command->payload = request->pattern ? request->pattern : &request->value;
  command->payload_size = request->pattern_size;
  const struct memory *image = request->to.object ? &transfer->to.owner->memory : NULL;
  if (image && image->element && request->pattern && !request->pattern_size) {
    image_pixel(image, request->pattern, command->pixel);
    command->payload = command->pixel, command->payload_size = least(element, 16);
  }
  bool fits = command->payload_size && (request->pattern || command->payload_size <= 8);
  return (fits && !(transfer->width % command->payload_size)) || fail(call, BAD_VALUE);
}

static u64 product(const u64 *factors, u64 count, u64 otherwise) {
  u64 total = factors ? 1 : otherwise;
  for (u64 i = 0; factors && i < count; i++)
    if (__builtin_mul_overflow(total, factors[i], &total)) return UINT64_MAX;
  return total;
}

static bool describe_launch(struct call *call, const struct work *request,
                            struct command *command) {
  if ((request->sizes || request->group_sizes) && request->dimensions - 1 > 2)
    return fail(call, BAD_VALUE);
  command->items = product(request->sizes, request->dimensions, request->items);
  u64 group = product(request->group_sizes, request->dimensions, request->group_items);
  return group <= call->device->as_device->largest_group || fail(call, BAD_GROUP_SIZE);
}

static bool describe(struct call *call, const struct work *request, struct command *command) {
  command->action = request->action;
  command->leads_all = request->is_barrier;
  command->follows_all = request->action == MARK && !request->wait_count;
  if (request->action == KERNEL && !describe_launch(call, request, command)) return false;
  if (request->callback.function) {
    command->task = (struct notice){
        .callback = request->callback, .handle = request->queue, .count = request->pointer_count};
    command->payload = request->pointers, command->payload_size = 8 * request->pointer_count;
  }
  if (request->action == UNMAP && request->to.object)
    return object_find(request->to.object)->memory.map_count || fail(call, BAD_VALUE);
  bool moves_bytes = request->action == COPY || request->action == FILL || request->action == MAP;
  return !moves_bytes || describe_transfer(call, request, command);
}

static struct object *event_of(u64 handle) {
  struct object *object = object_find(handle);
  return object && object->kind == KIND_EVENT ? object : NULL;
}

static struct object *new_event(struct call *call, const struct work *request,
                                struct object *queue) {
  struct call inner = {.api = call->api};
  call_names(&inner, queue);
  if (!create(&inner, KIND_EVENT)) return fail(call, NO_MEMORY), NULL;
  inner.created->event.command_type = request->command_type;
  inner.created->event.is_timed = queue->queue.is_timed || request->is_always_timed;
  return inner.created;
}

static bool mark(struct object *queue, struct object *opens, struct object *closes) {
  return schedule_submit(
      &(struct command){.queue = queue, .opens = opens, .closes = closes, .follows_all = true});
}

static void reopen(struct object *event) {
  if (event) event_reopen(&event->event), capture_join(&event->event.capture, NULL);
}

/* Its commands go between two marks, which give the event its start and its end. */
static bool replay(struct command *first, const struct object *source) {
  struct object *event = first->closes;
  first->action = MARK, first->closes = NULL, first->leads_all = true;
  bool fine = schedule_submit(first);
  for (const struct command *kept = source->recording.first; kept; kept = kept->next) {
    struct command command = *kept;
    command.queue = first->queue, command.follows_all = true;
    fine &= schedule_submit(&command);
  }
  return mark(first->queue, NULL, event) && fine;
}

static bool submit(struct call *call, const struct work *request, struct command *command) {
  struct object *start = event_of(request->start_event), *end = event_of(request->end_event);
  struct object *made = NULL;
  bool blocks = request->blocks || command->queue->queue.is_synchronous;
  if (!end && (request->event || blocks) &&
      !(end = made = new_event(call, request, command->queue)))
    return false;
  reopen(start), reopen(end);
  command->opens = command->closes = end;
  const struct object *source = object_find(request->replays);
  bool fine = (!start || mark(command->queue, start, start)) &&
              (request->lists ? lists_execute(request, command)
               : source       ? replay(command, source)
                              : schedule_submit(command));
  fine = fine ? !blocks || wait_for(call, end, false) : fail(call, NO_MEMORY);
  if (fine && request->event) return put(request->event, 8, handle_of(call, end));
  if (made) object_release(made);
  return fine;
}

static bool record(struct call *call, const struct work *request, struct command *command,
                   struct object *into) {
  if (request->blocks) return into->recording.is_spoilt = true, fail(call, WHILE_CAPTURING);
  struct object *end = event_of(request->end_event), *queue = command->queue;
  if (end) capture_join(&end->event.capture, into);
  command->queue = NULL, command->dependency_count = 0;
  if (request->replays ? !duplicate(&(struct call){.api = call->api, .created = into},
                                    &(struct duplicate){request->replays})
                       : command->action != MARK && !recording_add(call, into, command))
    return fail(call, NO_MEMORY);
  put(request->sync_point, 4, into->recording.count);
  if (!request->event) return true;
  if (!end && !(end = new_event(call, request, queue ? queue : into))) return false;
  return put(request->event, 8, handle_of(call, end));
}

/* Unlike a graph, a list keeps the events of its commands. */
static bool append(struct call *call, const struct work *request, struct command *command) {
  if (request->lists) return fail(call, BAD_OPERATION);
  struct object *list = command->queue->queue.list;
  command->queue = NULL, command->opens = command->closes = event_of(request->end_event);
  return recording_add(call, list, command);
}

static bool depend(struct call *call, const struct work *request, struct command *command) {
  const u64 *handles = request->waits_for ? &request->waits_for : request->waits;
  for (u64 i = 0; i < command->dependency_count; i++) {
    struct object *event = handles ? event_of(handles[i]) : NULL, *graph;
    if (!event) return fail(call, BAD_WAIT_LIST);
    command->dependencies[i] = (struct dependency){event, event->event.submitted};
    if (command->queue && (graph = event_capture(event)) && !queue_capture(command->queue))
      capture_join(&command->queue->queue.capture, graph);
  }
  return true;
}

static bool dispatch(struct call *call, const struct work *request, struct command *command) {
  if (!depend(call, request, command) || !describe(call, request, command)) return false;
  command->resets = event_of(request->resets), command->stamp = request->stamp;
  if (command->queue && command->queue->queue.list) return append(call, request, command);
  struct object *into = object_find(request->into);
  if (into && !is_recording(into->kind)) return fail(call, BAD_VALUE);
  if (!into && command->queue) into = queue_capture(command->queue);
  if (into) return record(call, request, command, into);
  return command->queue ? submit(call, request, command) : (command_apply(command), true);
}

bool work(struct call *call, const struct work *request) {
  struct command command = {.dependency_count = request->waits_for ? 1 : request->wait_count};
  if (request->has_queue) {
    struct call inner = {.api = call->api, .platform = call->platform, .device = call->device};
    u64 queue = request->queue;
    if (!queue && request->replays && call->api->front == FRONT_OPENCL)
      queue = handle_of(call, existing(call, object_find(request->replays), KIND_QUEUE));
    if (!use(&inner, KIND_QUEUE, queue, false)) return fail_handle(call, KIND_QUEUE);
    command.queue = inner.subject;
  }
  for (u64 i = 0; i < request->list_count; i++)
    if (!object_find(request->lists[i])->queue.list) return fail(call, BAD_VALUE);
  struct dependency few[16];
  bool is_long = command.dependency_count > LENGTH(few);
  command.dependencies = is_long ? calloc(command.dependency_count, sizeof *few) : few;
  struct object *mapped = object_hold(object_find(request->to.object));
  bool fine = command.dependencies ? dispatch(call, request, &command) : fail(call, NO_MEMORY);
  if (is_long) free(command.dependencies);
  if (fine && mapped)
    mapped->memory.map_count += (request->action == MAP) - (request->action == UNMAP);
  object_let_go(mapped);
  const struct side *to = &command.transfer.to;
  return fine && put(request->mapped, 8, (u64)to->start) &&
         put(request->mapped_row_pitch, 8, to->row_pitch) &&
         put(request->mapped_slice_pitch, 8, to->slice_pitch);
}
