/* The properties that follow from the model's state. */
#include <string.h>

#include "mock/device.h"
#include "mock/property.h"
#include "mock/work.h"

static const struct value absent;

static struct value number(u64 value) { return (struct value){.type = NUMBER, .number = value}; }
static struct value named(const char *name) {
  return (struct value){.type = WRITTEN, .pointer = name};
}
static struct value other(const struct object *object) {
  return (struct value){.type = OBJECT, .pointer = object};
}

static struct value ancestor(const struct object *object, enum kind kind) {
  do object = object->parent;
  while (object && object->kind != kind);
  return other(object);
}

static struct value devices_of(const struct object *object) {
  const struct object *owner = object->context ? object->context : object;
  const struct kept *kept = kept_find(owner, P_DEVICES);
  if (kept) return (struct value){BYTES, 0, kept->bytes, kept->size};
  return (struct value){BYTES, 0, &object->device, sizeof object->device};
}

static struct value of_device(const struct object *object, enum property property) {
  static u8 uuid[16] = "urtrace mock";
  const struct device *device = object->as_device;
  switch (property) {
    case P_PARENT_DEVICE:
      return other(object->is_permanent ? NULL : object->parent);
    case P_GLOBAL_MEM_FREE:
      return number(device->memory_size - least(device->memory_size, device->memory_used));
    case P_DEVICE_TIMESTAMP:
      return number(device_time(device, host_time()));
    case P_HOST_TIMESTAMP:
      return number(host_time());
    case P_DEVICE_COUNT:
      return number(device_count);
    case P_UUID:
      return uuid[15] = (u8)device->ordinal, (struct value){BYTES, 0, uuid, sizeof uuid};
    default:
      return absent;
  }
}

static struct value event_time(const struct object *object, u64 time, bool needs_completion) {
  const struct event *event = &object->event;
  if (!event->is_timed || !event->submitted || event->failure ||
      (needs_completion && !event_is_complete(event, host_time())))
    return (struct value){.type = REFUSED, .number = NOT_TIMED};
  return number(device_time(object->device->as_device, time));
}

static struct value event_status(const struct event *event) {
  u64 now = host_time();
  if (event->scheduled != event->submitted) return named(event->is_user ? "submitted" : "queued");
  if (event->failure) return number((u64)event->failure);
  return named(now >= event->end ? "complete" : now >= event->start ? "running" : "submitted");
}

static struct value of_event(const struct object *object, enum property property) {
  const struct event *event = &object->event;
  switch (property) {
    case P_COMMAND_EXECUTION_STATUS:
      return event_status(event);
    case P_COMMAND_TYPE:
      return number(event->command_type);
    case P_COMMAND_QUEUED:
    case P_COMMAND_SUBMIT:
      return event_time(object, event->queued, false);
    case P_COMMAND_START:
      return event_time(object, event->start, true);
    case P_COMMAND_END:
    case P_COMMAND_COMPLETE:
      return event_time(object, event->end, true);
    default:
      return absent;
  }
}

static struct value of_queue(const struct object *object, enum property property) {
  const struct object *graph = queue_capture(object);
  u64 until;
  switch (property) {
    case P_EMPTY:
      return number(!schedule_is_busy(object, &until));
    case P_IS_CAPTURING:
      return number(!!graph);
    case P_CAPTURE_STATUS:
      return named(!graph ? "none" : graph->recording.is_spoilt ? "invalidated" : "active");
    case P_CAPTURE_ID:
      return number(graph ? graph->serial : 0);
    case P_GRAPH:
      return other(graph);
    default:
      return absent;
  }
}

static struct value of_memory(const struct object *object, enum property property) {
  const struct memory *memory = &object->memory;
  bool is_host = !strcmp(memory->type ? memory->type : "", "host");
  switch (property) {
    case P_SIZE:
      return number(memory->size);
    case P_BASE_PTR:
      return number((u64)memory->bytes);
    case P_TYPE:
      return named(object->kind == KIND_ALLOCATION ? memory->type : "buffer");
    case P_IS_MANAGED:
      return number(memory->type && strstr(memory->type, "managed"));
    case P_DEVICE:
      return other(is_host ? NULL : object->device);
    case P_MAP_COUNT:
      return number(memory->map_count);
    case P_ASSOCIATED_MEMOBJECT:
      return ancestor(object, KIND_BUFFER);
    case P_ELEMENT_SIZE:
      return number(memory->element);
    case P_WIDTH:
      return number(memory->width);
    case P_HEIGHT:
      return number(memory->height);
    case P_DEPTH:
      return number(memory->depth);
    case P_ROW_PITCH:
      return number(memory->row_pitch);
    case P_SLICE_PITCH:
      return number(memory->depth ? memory->slice_pitch : 0);
    default:
      return absent;
  }
}

static struct value binary_sizes(const struct object *program) {
  static u64 sizes[DEVICE_LIMIT];
  const struct kept *binary = kept_find(program, P_BINARIES);
  for (size_t i = 0; i < LENGTH(sizes); i++) sizes[i] = binary ? binary->size : 0;
  return (struct value){BYTES, 0, sizes, devices_of(program).size};
}

static struct value of_any(const struct object *object, enum property property) {
  switch (property) {
    case P_REFERENCE_COUNT:
      return number(object->references);
    case P_ID:
      return number(object->serial);
    /* Whatever the back end, it is one that the mock's OpenCL front accepts. */
    case P_NATIVE_HANDLE:
      return number((u64)&object->dispatch[FRONT_OPENCL]);
    case P_ADAPTER:
      return other(object->platform->as_platform->adapter);
    case P_PLATFORM:
      return other(object->platform);
    case P_DEVICE:
      return other(object->device);
    case P_CONTEXT:
      return other(object->context);
    case P_PROGRAM:
      return ancestor(object, KIND_PROGRAM);
    case P_COMMAND_QUEUE:
      return ancestor(object, KIND_QUEUE);
    case P_DEVICES:
      return object->device ? devices_of(object) : absent;
    case P_NUM_DEVICES:
      return number(devices_of(object).size / sizeof object);
    case P_BINARY_SIZES:
      return binary_sizes(object);
    case P_IS_EMPTY:
      return number(is_recording(object->kind) && !object->recording.count);
    default:
      return absent;
  }
}

struct value property_state(const struct object *object, enum property property) {
  struct value value = object->kind == KIND_DEVICE  ? of_device(object, property)
                       : object->kind == KIND_EVENT ? of_event(object, property)
                       : object->kind == KIND_QUEUE ? of_queue(object, property)
                       : is_memory(object->kind)    ? of_memory(object, property)
                                                    : absent;
  return value.type ? value : of_any(object, property);
}
