#include "mock/device.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "mock/program.h"
#include "mock/property.h"
#include "mock/thread.h"

bool platforms_are_configured;
unsigned platform_count, device_count;
u64 time_skipped;

static struct platform platforms[PLATFORM_LIMIT];
static struct object *by_ordinal[PLATFORM_LIMIT * DEVICE_LIMIT];
static u64 clock_origin;

u64 host_time(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (u64)now.tv_sec * 1000000000 + (u64)now.tv_nsec + time_skipped;
}

u64 device_time(const struct device *device, u64 host) {
  return device->clock_offset + (u64)((double)(host - clock_origin) * device->clock_rate);
}

static struct object *permanent(enum kind kind, struct platform *platform) {
  struct object *object = object_new(kind);
  if (!object) perror("urtrace: the mock device has no memory"), abort();
  object->is_permanent = true;
  object->platform = platform->object;
  return object;
}

static void set_up_device(struct platform *platform, unsigned index) {
  struct device *device = &platform->devices[index];
  if (!device->object) device->object = permanent(KIND_DEVICE, platform);
  struct object *object = device->object;
  object->device = object, object->as_device = device;
  properties_forget(object);
  device->index = index, device->ordinal = device_count;
  by_ordinal[device_count++] = object;
  device->memory_size = (u64)property_number(object, P_GLOBAL_MEM_SIZE);
  device->largest_allocation = (u64)property_number(object, P_MAX_MEM_ALLOC_SIZE);
  device->largest_group = (u64)property_number(object, P_MAX_WORK_GROUP_SIZE);
  device->clock_offset = (u64)property_number(object, P_CLOCK_OFFSET_NS);
  device->clock_rate = 1 + property_number(object, P_CLOCK_DRIFT_PPM) / 1e6;
  device->latency_ns = (u64)property_number(object, P_LATENCY_NS);
  device->kernel_ns = (u64)property_number(object, P_KERNEL_NS);
  device->item_ns = property_number(object, P_WORK_ITEM_NS);
  device->byte_ns = property_number(object, P_BYTE_NS);
}

const char *platforms_configure(const char *setting) {
  struct description descriptions[PLATFORM_LIMIT];
  unsigned count;
  const char *problem = descriptions_read(setting, descriptions, &count);
  if (problem) return problem;
  if (!clock_origin) clock_origin = host_time();
  platforms_are_configured = true, platform_count = count, device_count = 0;
  for (unsigned i = 0; i < count; i++) {
    struct platform *platform = &platforms[i];
    if (!platform->object) {
      platform->object = permanent(KIND_PLATFORM, platform);
      platform->object->platform = platform->object, platform->object->as_platform = platform;
      platform->adapter = permanent(KIND_ADAPTER, platform);
    }
    description_free(&platform->description);
    platform->description = descriptions[i];
    platform->device_count = (unsigned)property_number(platform->object, P_DEVICES);
    for (unsigned index = 0; index < platform->device_count; index++)
      set_up_device(platform, index);
  }
  return NULL;
}

void platforms_start(void) {
  const char *problem = platforms_configure(getenv("URTRACE_MOCK"));
  if (problem) fprintf(stderr, "urtrace: the mock has no devices: %s\n", problem);
  platforms_are_configured = true;
}

struct object *device_by_ordinal(u64 ordinal) {
  return ordinal < device_count ? by_ordinal[ordinal] : NULL;
}

struct object *default_queue(struct call *call) {
  struct object *queue =
      existing(&(struct call){.api = call->api, .platform = call->platform, .device = call->device},
               call->device, KIND_QUEUE);
  if (queue) queue->queue.is_default = true;
  return queue;
}

static bool has_type(const struct call *call, struct object *device, u64 wanted) {
  const struct layout *layout = call->api->device_type;
  const struct symbol *types = layout->fields->symbols;
  if (wanted == symbol_value(types, "all")) return true;
  if (wanted == symbol_value(types, "default")) return !device->as_device->index;
  u64 type = property_integer(device, P_TYPE, layout);
  return call->api->front == FRONT_OPENCL ? type & wanted : type == wanted;
}

static u64 devices_of_type(const struct call *call, struct object *owner, u64 type,
                           struct object **found) {
  u64 count = 0;
  for (unsigned i = 0; owner && i < owner->as_platform->device_count; i++) {
    struct object *device = owner->as_platform->devices[i].object;
    if (!type || has_type(call, device, type)) found[count++] = device;
  }
  return count;
}

static bool list_new(struct call *call, const struct list *request) {
  bool are_kernels = request->kind == KIND_KERNEL;
  u64 count = are_kernels ? program_kernel_count(call->subject) : request->parts;
  if (request->handles && request->capacity < count && call->api->front == FRONT_OPENCL)
    return fail(call, BAD_VALUE);
  for (u64 i = 0; request->handles && i < least(count, request->capacity); i++) {
    if (!(request->creates ? create : create_owned)(call, request->kind)) return false;
    struct object *object = call->created;
    if (are_kernels) program_name_kernel(object, i);
    if (request->kind == KIND_DEVICE) {
      object->as_device = call->device->as_device;
      object_let_go(object->device), object->device = object;
    }
    request->handles[i] = handle_of(call, object), call->created = NULL;
  }
  return put(request->count, request->count_size, count);
}

static bool list_owned(struct call *call, const struct list *request) {
  u64 count = 0, capacity = request->capacity;
  for (struct object *child = call->subject->owned; child; child = child->next)
    count += child->is_live && child->kind == request->kind;
  u64 position = count; /* the newest is first */
  for (struct object *child = call->subject->owned; child; child = child->next)
    if (child->is_live && child->kind == request->kind && --position < capacity && request->handles)
      request->handles[position] = handle_of(call, child);
  return put(request->count, request->count_size, count);
}

bool list(struct call *call, const struct list *request) {
  if (!request->handles && !request->count) return fail(call, NULL_POINTER);
  if (request->handles && !request->capacity && call->api->front != FRONT_HIP &&
      !request->counts_given)
    return fail(call, BAD_SIZE);
  if (request->creates) return list_new(call, request);
  struct object *found[DEVICE_LIMIT];
  u64 count = 0;
  if (request->kind == KIND_ADAPTER) {
    if (thread.adapter < platform_count) found[count++] = platforms[thread.adapter].adapter;
  } else if (request->kind == KIND_PLATFORM) {
    for (unsigned i = 0; i < platform_count; i++)
      if (call->platform ? call->platform == platforms[i].object
                         : call->api->front != FRONT_UR || i == thread.adapter)
        found[count++] = platforms[i].object;
  } else if (request->kind == KIND_DEVICE) {
    count = devices_of_type(call, call->platform, request->device_type, found);
    if (!count && call->api->front == FRONT_OPENCL)
      return put(request->count, request->count_size, 0), fail(call, NO_DEVICE);
  } else {
    return list_owned(call, request);
  }
  for (u64 i = 0; request->handles && i < least(count, request->capacity); i++)
    request->handles[i] = handle_of(call, found[i]);
  if (request->counts_given && request->capacity) count = least(count, request->capacity);
  return put(request->count, request->count_size, count);
}

bool gather(struct call *call, const struct gather *request) {
  struct object *found[DEVICE_LIMIT], *context = call->created;
  u64 count = request->count;
  if (count > DEVICE_LIMIT || (!count && !request->device_type)) return fail(call, BAD_VALUE);
  if (request->platform && !use(call, KIND_PLATFORM, request->platform, false)) return false;
  for (u64 i = 0; i < count; i++) found[i] = object_find(request->devices[i]);
  if (!count && !(count = devices_of_type(call, call->platform, request->device_type, found)))
    return fail(call, NO_DEVICE);
  object_hold(*found), object_let_go(context->device);
  context->device = *found, context->platform = (*found)->platform;
  return keep_bytes(call, P_DEVICES, found, count * sizeof *found);
}

bool on_device(struct call *call, const struct on_device *request) {
  struct object *device = device_by_ordinal((u64)request->ordinal);
  if (!device) return fail_handle(call, KIND_DEVICE);
  call_names(call, device);
  if (request->selects) thread.device = (u32)request->ordinal;
  return true;
}
