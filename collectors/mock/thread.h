/* What HIP keeps for each thread, and its functions that need no device. */
#pragma once
#include "mock/call.h"

struct launch_shape {
  u32 grid[3], block[3];
  u64 shared_bytes, stream;
};

extern __thread struct thread {
  u32 device, adapter;
  int32_t last_error;
  unsigned depth;
  struct launch_shape shapes[8]; /* the arguments of one <<<>>> may hold another */
} thread;

struct last_error {
  bool clears;
};
/* The one verb that runs after the call has ended. */
int32_t last_error(int32_t before, const struct last_error *request);

struct push_shape {
  const u32 *grid, *block;
  u64 shared_bytes, stream;
};
bool push_shape(struct call *call, const struct push_shape *request);

struct pop_shape {
  u32 *grid, *block;
  u64 *shared_bytes, *stream;
};
bool pop_shape(struct call *call, const struct pop_shape *request);

struct name_status {
  int32_t status;
  const char **name;
};
bool name_status(struct call *call, const struct name_status *request);

struct entry_point {
  const char *name;
  u64 version;
  void **function;
  bool must_exist;
};
bool entry_point(struct call *call, const struct entry_point *request);
