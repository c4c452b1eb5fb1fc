/* Buffers, images and allocations, which are all host memory, and transfers between them. */
#pragma once
#include "mock/call.h"

struct allocate {
  u64 size, alignment;
  /* With no size: rows of `width` elements, or of bytes if there is no element. */
  u64 element, width, height, depth;
  u64 channel; /* its bytes */
  bool is_normalised;
  u8 *host;
  u64 host_row_pitch, host_slice_pitch;
  bool uses_host, copies_host, may_be_empty;
  u64 within, origin; /* a part of this buffer */
  u64 key;            /* a variable of the program, by its address there */
  const char *type;
  u64 *row_pitch, *address;
};
bool allocate(struct call *call, const struct allocate *request);
void memory_free(struct object *object);
/* The allocation that an address is in or next to. A recently freed one is not live. */
struct object *memory_at(u64 address);

struct on_address {
  u64 address, key;
  bool must_be_known;
};
bool on_address(struct call *call, const struct on_address *request);

/* One side of a transfer: a buffer or image, a registered variable, or an address. */
struct place {
  u64 object, key, address;
  u64 x, y, z, row_pitch, slice_pitch, rows;
};

struct side {
  struct object *owner;
  u8 *start;
  u64 row_pitch, slice_pitch;
};

struct transfer {
  struct side to, from;
  u64 width, height, depth;
};

/* The bytes in one step of x: more than 1 for an image. */
u64 place_element(const struct place *place);
/* Checks that the transfer's extent fits there. */
bool place_resolve(struct call *call, const struct place *place, bool in_bytes,
                   const struct transfer *extent, struct side *side);
/* A colour, which is four 32-bit channels, as one element of an image. */
void image_pixel(const struct memory *image, const void *colour, u8 pixel[16]);
void transfer_copy(const struct transfer *transfer);
void transfer_fill(const struct transfer *transfer, const u8 *pattern, u64 size);
