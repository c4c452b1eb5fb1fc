#include "mock/memory.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mock/device.h"
#include "mock/property.h"

#define ALIGNMENT 256
/* A freed allocation's addresses rest for a while, so that a copy to them is an error. */
#define RESTING 1024
#define RESTING_BYTES (4 * GIB)

struct range {
  u64 start, end;
  struct object *object;
};

static void *ranges;
static struct range *resting[RESTING];
static u64 first_resting, next_resting, resting_bytes;
static struct object freed = {.kind = KIND_ALLOCATION};

static int by_overlap(const void *a, const void *b) {
  const struct range *left = a, *right = b;
  return (left->start >= right->end) - (left->end <= right->start);
}

static struct range *range_at(u64 address) {
  struct range **found = tfind(&(struct range){address, address + 1, NULL}, &ranges, by_overlap);
  return found ? *found : NULL;
}

struct object *memory_at(u64 address) {
  const struct range *range = range_at(address);
  return range ? range->object : NULL;
}

static void rest(struct range *range) {
  while (next_resting - first_resting == RESTING || resting_bytes > RESTING_BYTES) {
    struct range *oldest = resting[first_resting++ % RESTING];
    resting_bytes -= oldest->end - oldest->start;
    tdelete(oldest, &ranges, by_overlap);
    free((void *)oldest->start), free(oldest);
  }
  range->object = &freed;
  resting[next_resting++ % RESTING] = range, resting_bytes += range->end - range->start;
  if (range->end - range->start < 64 * KIB) return;
  u64 page = (u64)getpagesize(), first = (range->start + page - 1) / page * page;
  if (first < range->end) madvise((void *)first, (range->end - first) / page * page, MADV_DONTNEED);
}

void memory_free(struct object *object) {
  const struct memory *memory = &object->memory;
  object->device->as_device->memory_used -= memory->charged;
  struct range *range = object->kind == KIND_ALLOCATION ? range_at((u64)memory->block) : NULL;
  range ? rest(range) : free(memory->block);
}

static bool take_block(struct call *call, struct object *object, u64 alignment) {
  struct memory *memory = &object->memory;
  struct device *device = object->device->as_device;
  if (alignment & (alignment - 1) || alignment > GIB) return fail(call, BAD_VALUE);
  if (memory->size > device->largest_allocation && call->api->front != FRONT_HIP)
    return fail(call, BAD_SIZE);
  u64 charge = strcmp(memory->type, "host") ? memory->size : 0;
  if (memory->size >> 56 || device->memory_used + charge > device->memory_size)
    return fail(call, NO_MEMORY);
  alignment = greatest(alignment, ALIGNMENT);
  memory->block_size = memory->size + alignment;
  if (!(memory->block = calloc(1, memory->block_size))) return fail(call, NO_MEMORY);
  memory->bytes = (u8 *)(((u64)memory->block + alignment - 1) & -alignment);
  device->memory_used += memory->charged = charge;
  if (object->kind != KIND_ALLOCATION) return true;
  struct range *range = malloc(sizeof *range);
  if (!range) return fail(call, NO_MEMORY);
  *range = (struct range){(u64)memory->block, (u64)memory->block + memory->block_size, object};
  return tsearch(range, &ranges, by_overlap) || fail(call, NO_MEMORY);
}

static bool take_part(struct call *call, struct object *object, const struct allocate *request) {
  struct object *whole = object_find(request->within);
  if (!whole || whole->kind != KIND_BUFFER) return fail_handle(call, KIND_BUFFER);
  if (request->origin > whole->memory.size ||
      object->memory.size > whole->memory.size - request->origin)
    return fail(call, OUT_OF_BOUNDS);
  object->memory.bytes = whole->memory.bytes + request->origin;
  object_hold(whole), object_let_go(object->parent), object->parent = whole;
  return keep_number(call, P_OFFSET, request->origin);
}

static bool lay_out(struct memory *memory, const struct allocate *request) {
  bool is_shared = request->uses_host || request->within;
  memory->element = request->element;
  memory->channel = (u8)request->channel, memory->is_normalised = request->is_normalised;
  memory->width = request->width, memory->height = request->height, memory->depth = request->depth;
  if (__builtin_mul_overflow(request->width, greatest(request->element, 1), &memory->row_pitch))
    return false;
  if (!request->element) memory->row_pitch += -memory->row_pitch % ALIGNMENT;
  if (is_shared && request->host_row_pitch) memory->row_pitch = request->host_row_pitch;
  if (__builtin_mul_overflow(memory->row_pitch, greatest(request->height, 1), &memory->slice_pitch))
    return false;
  if (is_shared && request->host_slice_pitch) memory->slice_pitch = request->host_slice_pitch;
  return !__builtin_mul_overflow(memory->slice_pitch, greatest(request->depth, 1), &memory->size);
}

static void copy_from_host(const struct memory *memory, const struct allocate *request) {
  if (!request->width) return (void)memcpy(memory->bytes, request->host, memory->size);
  u64 height = greatest(request->height, 1);
  u64 row = request->host_row_pitch ? request->host_row_pitch : memory->row_pitch;
  u64 slice = request->host_slice_pitch ? request->host_slice_pitch : row * height;
  transfer_copy(&(struct transfer){{NULL, memory->bytes, memory->row_pitch, memory->slice_pitch},
                                   {NULL, request->host, row, slice},
                                   memory->row_pitch,
                                   height,
                                   greatest(request->depth, 1)});
}

bool allocate(struct call *call, const struct allocate *request) {
  if (!call->created && !create_owned(call, KIND_ALLOCATION)) return false; /* a variable */
  struct object *object = call->created;
  struct memory *memory = &object->memory;
  memory->size = request->size, memory->type = request->type ? request->type : "device";
  if (request->width && !lay_out(memory, request)) return fail(call, BAD_SIZE);
  if (!memory->size) {
    if (!request->may_be_empty) return fail(call, BAD_SIZE);
    return object_release(object), call->created = NULL, true;
  }
  if ((request->uses_host || request->copies_host) && !request->host)
    return fail(call, NULL_POINTER);
  if (request->within) return take_part(call, object, request);
  if (request->uses_host)
    return memory->bytes = request->host, keep_number(call, P_HOST_PTR, (u64)request->host);
  if (!take_block(call, object, request->alignment)) return false;
  if (request->copies_host) copy_from_host(memory, request);
  object_register(object, request->key);
  return put(request->row_pitch, 8, memory->row_pitch) &&
         put(request->address, 8, (u64)memory->bytes);
}

bool on_address(struct call *call, const struct on_address *request) {
  static struct object unknown = {.kind = KIND_ALLOCATION, .memory.type = "unknown|unregistered"};
  struct object *object =
      request->key ? object_registered(request->key) : memory_at(request->address);
  if (object && (!object->is_live || object->kind != KIND_ALLOCATION)) object = NULL;
  if (object && !request->key &&
      request->address - (u64)object->memory.bytes >= object->memory.size)
    object = NULL;
  if (!object && request->must_be_known) return fail(call, BAD_VALUE);
  call->subject = object ? object : &unknown;
  return true;
}
