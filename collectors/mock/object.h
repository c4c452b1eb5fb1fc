/* The mock's objects. One object serves every API, and the model's lock guards them all. */
#pragma once
#include "base.h"
#include "mock_names.h" /* generated: enum kind and enum property */

/* An API's handle is the address of its word in `dispatch`, where its loader looks for a table. */
enum front { FRONT_UR, FRONT_OPENCL, FRONT_HIP, FRONT_LEVEL_ZERO, FRONT_COUNT };

struct memory {
  u8 *bytes, *block; /* `block` is what to free: null for a part of another, or the program's own */
  u64 size, block_size, charged;
  u64 element, width, height, depth, row_pitch, slice_pitch; /* element is 0 unless an image */
  const char *type;
  u32 map_count;
  u8 channel;
  bool is_normalised;
};

struct queue {
  u64 busy_until;
  struct object *capture;
  struct object *list; /* if set, work is only kept there, until another queue executes it */
  bool is_timed, is_unordered, is_default, waits_for_default, is_synchronous;
};

/* Times are the host's. They are known once `scheduled` has caught up with `submitted`. */
struct event {
  u64 submitted, scheduled;
  u64 queued, start, end;
  struct object *capture;
  u32 command_type;
  int32_t failure;
  bool is_timed, is_user;
  bool
      is_latch; /* it is either signalled or not, and can be waited for before its command exists */
};

struct recording {
  struct command *first, *last;
  u32 count;
  bool is_capturing, is_spoilt;
};

struct object {
  const void *dispatch[2];
  u16 kind;
  bool is_live, is_permanent, is_owned;
  u32 references; /* the program's */
  u32 holds;      /* other objects' and commands' */
  u64 serial, key;
  struct object *platform, *device, *context, *parent;
  struct object *owned, *next;
  struct kept *kept;
  struct notice *destructors;
  union {
    struct platform *as_platform;
    struct device *as_device;
    struct memory memory;
    struct queue queue;
    struct event event;
    struct recording recording;
  };
} __attribute__((aligned(256)));

extern const void *dispatch_tables[2];
extern u64 objects_made;

struct object *object_new(enum kind kind);
/* The live object that a handle of any front stands for, or null. */
struct object *object_find(u64 handle);
struct object *object_hold(struct object *object);
void object_let_go(struct object *object);
void object_release(struct object *object);
/* Its handle is bad from now on, even if commands still hold it. */
void object_destroy(struct object *object);
/* The object ends with its owner. */
void object_adopt(struct object *owner, struct object *object);
void objects_count(u64 since, u64 counts[KIND_COUNT]);

/* HIP knows kernels and variables by the address of their twin in the program. */
void object_register(struct object *object, u64 key);
struct object *object_registered(u64 key);

INLINE bool is_memory(enum kind kind) {
  return kind == KIND_BUFFER || kind == KIND_ALLOCATION || kind == KIND_IMAGE_MEMORY;
}

INLINE bool is_recording(enum kind kind) {
  return kind == KIND_COMMAND_BUFFER || kind == KIND_GRAPH || kind == KIND_EXECUTABLE_GRAPH;
}
