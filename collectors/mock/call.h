/* What a generated function does around its verbs: lock, check handles, make and end objects.
 * A step that returns false has set the call's status, and the later steps do not run. */
#pragma once
#include "mock/object.h"

/* Each API's overlay names the status for each of these. */
enum cause {
  BAD_VALUE,
  BAD_SIZE,
  BAD_GROUP_SIZE,
  BAD_WAIT_LIST,
  BAD_OPERATION,
  NULL_POINTER,
  OUT_OF_BOUNDS,
  NO_MEMORY,
  NO_DEVICE,
  NO_SUCH_NAME,
  NOT_BUILT,
  NOT_READY,
  NOT_TIMED,
  WAITED_FOR_FAILURE,
  UNKNOWN_QUERY,
  UNSUPPORTED_QUERY,
  ANSWER_TOO_LARGE,
  WHILE_CAPTURING,
  CAPTURED_EVENT,
  CAPTURE_SPOILT,
  CAUSE_COUNT
};

struct api {
  enum front front;
  int32_t errors[CAUSE_COUNT], bad_handle[KIND_COUNT];
  const struct symbol *statuses;
  const struct layout *device_type;
  bool success_clears_last_error;
};

struct call {
  const struct api *api;
  struct object *subject; /* the first object that it names */
  struct object *platform, *device, *context;
  struct object *created;
  int32_t status;
};

struct export {
  const char *name;
  void *function;
};

struct release {
  enum front front;
  const char *name, *marker;
  const struct export *exports; /* sorted by name */
  size_t export_count;
  bool wraps_handles;
};

/* Generated, each API's oldest first. */
extern const struct release releases[];
extern const size_t release_count;
void *release_function(const struct release *release, const char *name);
const struct release *release_newest(enum front front);

void model_lock(void);
/* Then runs the program's callbacks that have become due. */
void model_unlock(void);
/* Unlocks until `model_changed`, or until the host's clock says `deadline` if that is not 0. */
void model_sleep(u64 deadline);
void model_changed(void);

void call_begin(struct call *call, const struct api *api);
int32_t call_end(struct call *call);

INLINE bool fail(struct call *call, enum cause cause) {
  call->status = call->api->errors[cause];
  return false;
}

INLINE bool fail_handle(struct call *call, enum kind kind) {
  call->status = call->api->bad_handle[kind];
  return false;
}

u64 handle_of(const struct call *call, const struct object *object);
void call_names(struct call *call, struct object *object);

/* A null handle is fine if `optional`. */
bool use(struct call *call, enum kind kind, u64 handle, bool optional);
bool use_registered(struct call *call, enum kind kind, u64 key);
bool use_all(struct call *call, enum kind kind, const u64 *handles, u64 count);

bool create(struct call *call, enum kind kind);
bool create_owned(struct call *call, enum kind kind);
/* One that comes with the call's result if the program asks for it, such as a build's log. */
bool create_extra(struct call *call, enum kind kind, u64 *output);
/* The object behind a native handle, or else a new one. */
bool create_from_native(struct call *call, enum kind kind, u64 native);
/* The object of this kind that the call's subject has always had, such as a default pool. */
struct object *existing(struct call *call, struct object *owner, enum kind kind);

enum effect { RETAINS, RELEASES, DESTROYS };
bool affect(struct call *call, enum effect effect, enum kind kind, u64 handle);
bool affect_all(struct call *call, enum effect effect, enum kind kind, const u64 *handles,
                u64 count);

INLINE bool need(struct call *call, u64 pointer) { return pointer || fail(call, NULL_POINTER); }

/* Stores into an optional output. */
INLINE bool put(void *output, size_t size, u64 value) {
  if (output) __builtin_memcpy(output, &value, size);
  return true;
}

/* Reads a member of an optional input. */
INLINE u64 peek(u64 base, size_t offset, unsigned size) {
  return base ? load_integer((const u8 *)base + offset, size) : 0;
}

/* The value of a key in an OpenCL property list, and the list's size in bytes. */
u64 listed(u64 list, u64 key);
u64 list_size(u64 list);
