#include "mock/call.h"

#include <stdlib.h>
#include <string.h>

#include "mock/device.h"
#include "mock/memory.h"
#include "mock/thread.h"

void call_begin(struct call *call, const struct api *api) {
  *call = (struct call){.api = api};
  model_lock();
  if (unlikely(!platforms_are_configured)) platforms_start();
  if (api->front == FRONT_HIP && (call->device = device_by_ordinal(thread.device)))
    call->platform = call->device->platform;
}

int32_t call_end(struct call *call) {
  if (unlikely(call->status) && call->created)
    (call->created->is_owned ? object_destroy : object_release)(call->created);
  model_unlock();
  if (call->api->front == FRONT_HIP && call->status != call->api->errors[NOT_READY] &&
      (call->status || call->api->success_clears_last_error))
    thread.last_error = call->status;
  return call->status;
}

u64 handle_of(const struct call *call, const struct object *object) {
  if (!object) return 0;
  if (object->kind == KIND_ALLOCATION) return (u64)object->memory.bytes;
  return (u64)object + 8 * call->api->front;
}

void call_names(struct call *call, struct object *object) {
  if (!call->subject || object->kind == KIND_DEVICE || object->kind == KIND_QUEUE) {
    if (object->platform) call->platform = object->platform;
    if (object->device) call->device = object->device;
  }
  if (!call->subject) call->subject = object;
  if (!call->context) call->context = object->kind == KIND_CONTEXT ? object : object->context;
}

static struct object *find(struct call *call, enum kind kind, u64 handle) {
  struct object *object = kind == KIND_ALLOCATION ? memory_at(handle) : object_find(handle);
  bool fits = object && object->kind == kind &&
              (kind != KIND_ALLOCATION || (object->is_live && handle_of(call, object) == handle));
  return fits ? object : NULL;
}

bool use(struct call *call, enum kind kind, u64 handle, bool optional) {
  struct object *object;
  /* 0, 1 and 2 are HIP's names for the default stream. */
  if (kind == KIND_QUEUE && call->api->front == FRONT_HIP && handle <= 2)
    object = default_queue(call);
  else if (!handle && optional)
    return true;
  else
    object = find(call, kind, handle);
  if (!object) return fail_handle(call, kind);
  call_names(call, object);
  return true;
}

bool use_registered(struct call *call, enum kind kind, u64 key) {
  struct object *object = object_registered(key);
  if (!object || object->kind != kind) return fail_handle(call, kind);
  call_names(call, object);
  return true;
}

bool use_all(struct call *call, enum kind kind, const u64 *handles, u64 count) {
  if (count && !handles) return fail(call, BAD_VALUE);
  for (u64 i = 0; i < count; i++)
    if (!use(call, kind, handles[i], kind == KIND_ALLOCATION)) return false;
  return true;
}

static struct object *make(struct call *call, enum kind kind) {
  struct object *object = object_new(kind);
  if (!object) return fail(call, NO_MEMORY), NULL;
  object->platform = call->platform;
  object->device = object_hold(call->device);
  object->context = kind == KIND_CONTEXT ? NULL : object_hold(call->context);
  object->parent = object_hold(call->subject);
  return object;
}

bool create(struct call *call, enum kind kind) {
  if (!call->device && call->platform && call->platform->as_platform->device_count)
    call->device = call->platform->as_platform->devices->object;
  if (!call->device && !(call->device = device_by_ordinal(0))) return fail(call, NO_DEVICE);
  call->platform = call->device->platform;
  return (call->created = make(call, kind));
}

bool create_owned(struct call *call, enum kind kind) {
  if (!create(call, kind)) return false;
  object_adopt(call->subject ? call->subject : call->device, call->created);
  return true;
}

bool create_extra(struct call *call, enum kind kind, u64 *output) {
  struct object *object = output ? make(call, kind) : NULL;
  return !output || (object && put(output, 8, handle_of(call, object)));
}

bool create_from_native(struct call *call, enum kind kind, u64 native) {
  if (!(call->created = find(call, kind, native))) return create(call, kind);
  return affect(call, RETAINS, kind, native);
}

struct object *existing(struct call *call, struct object *owner, enum kind kind) {
  if (kind == KIND_PLATFORM) return call->platform;
  if (kind == KIND_DEVICE || !(owner = owner ? owner : call->device)) return call->device;
  for (struct object *relative = owner; relative; relative = relative->parent)
    if (relative->kind == kind) return relative;
  for (struct object *child = owner->owned; child; child = child->next)
    if (child->kind == kind && child->is_live) return child;
  struct object *object = make(call, kind);
  if (object) object_adopt(owner, object);
  return object;
}

bool affect(struct call *call, enum effect effect, enum kind kind, u64 handle) {
  if (!handle && kind == KIND_ALLOCATION) return true;
  struct object *object = find(call, kind, handle);
  if (!object || (effect == RELEASES && !object->references)) return fail_handle(call, kind);
  if (effect == RETAINS) object->references += !object->is_permanent && !object->is_owned;
  if (effect == RELEASES) object_release(object);
  if (effect == DESTROYS) object_destroy(object);
  return true;
}

bool affect_all(struct call *call, enum effect effect, enum kind kind, const u64 *handles,
                u64 count) {
  for (u64 i = 0; i < count; i++)
    if (!affect(call, effect, kind, handles[i])) return false;
  return true;
}

u64 listed(u64 list, u64 key) {
  for (const u64 *entry = (const u64 *)list; entry && *entry; entry += 2)
    if (*entry == key) return entry[1];
  return 0;
}

u64 list_size(u64 list) {
  const u64 *entry = (const u64 *)list;
  while (entry && *entry) entry += 2;
  return entry ? (u64)(entry + 1) - list : 0;
}

static int by_name(const void *name, const void *export) {
  return strcmp(name, ((const struct export *)export)->name);
}

void *release_function(const struct release *release, const char *name) {
  const struct export *found =
      bsearch(name, release->exports, release->export_count, sizeof *found, by_name);
  return found ? found->function : NULL;
}

const struct release *release_newest(enum front front) {
  const struct release *release = releases + release_count;
  while ((--release)->front != front);
  return release;
}
