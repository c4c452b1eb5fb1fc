#include <string.h>

#include "mock/memory.h"

typedef unsigned __int128 wide;

u64 place_element(const struct place *place) {
  const struct object *object = object_find(place->object);
  return object && is_memory(object->kind) ? greatest(object->memory.element, 1) : 1;
}

/* Huge operands must not wrap round into the memory. */
static wide times(u64 a, u64 b) { return (wide)a * b >> 64 ? (wide)1 << 64 : (wide)a * b; }

bool place_resolve(struct call *call, const struct place *place, bool in_bytes,
                   const struct transfer *extent, struct side *side) {
  struct object *owner = place->object ? object_find(place->object)
                         : place->key  ? object_registered(place->key)
                                       : memory_at(place->address);
  bool is_named = place->object || place->key;
  if (owner ? !owner->is_live || !is_memory(owner->kind) : is_named) return fail(call, BAD_VALUE);
  if (!is_named && !place->address) return fail(call, NULL_POINTER);
  const struct memory *memory = owner ? &owner->memory : NULL;
  bool is_image = place->object && memory->element;
  u64 row = is_image ? memory->row_pitch : place->row_pitch ? place->row_pitch : extent->width;
  u64 slice = is_image             ? memory->slice_pitch
              : place->slice_pitch ? place->slice_pitch
                                   : row * (place->rows ? place->rows : extent->height);
  wide x = times(place->x, in_bytes ? 1 : place_element(place));
  wide start = (is_named ? (u64)memory->bytes : place->address) + x + times(place->y, row) +
               times(place->z, slice);
  wide end =
      start + times(extent->depth - 1, slice) + times(extent->height - 1, row) + extent->width;
  if (end >> 64 || (extent->height > 1 && row < extent->width)) return fail(call, OUT_OF_BOUNDS);
  if (memory && (start < (u64)memory->bytes || end > (u64)memory->bytes + memory->size))
    return fail(call, OUT_OF_BOUNDS);
  if (is_image && !in_bytes && x + extent->width > row) return fail(call, OUT_OF_BOUNDS);
  *side = (struct side){owner, (u8 *)(u64)start, row, slice};
  return true;
}

void image_pixel(const struct memory *image, const void *colour, u8 pixel[16]) {
  for (unsigned i = 0; image->channel && i < 4; i++) {
    union {
      u32 integer;
      float real;
    } value = {(u32)peek((u64)colour, 4 * i, 4)};
    if (image->is_normalised) {
      float part = value.real >= 1 ? 1 : value.real > 0 ? value.real : 0;
      value.integer = (u32)(part * (float)((1u << 8 * image->channel) - 1) + 0.5f);
    }
    memcpy(pixel + i * image->channel, &value, image->channel);
  }
}

static u8 *row_of(const struct side *side, u64 y, u64 z) {
  return side->start + y * side->row_pitch + z * side->slice_pitch;
}

void transfer_copy(const struct transfer *transfer) {
  for (u64 z = 0; z < transfer->depth; z++)
    for (u64 y = 0; y < transfer->height; y++)
      memmove(row_of(&transfer->to, y, z), row_of(&transfer->from, y, z), transfer->width);
}

void transfer_fill(const struct transfer *transfer, const u8 *pattern, u64 size) {
  for (u64 z = 0; z < transfer->depth; z++)
    for (u64 y = 0; y < transfer->height; y++) {
      u8 *row = row_of(&transfer->to, y, z);
      u64 done = least(size, transfer->width);
      for (memcpy(row, pattern, done); done < transfer->width; done *= 2)
        memcpy(row + done, row, least(done, transfer->width - done));
    }
}
