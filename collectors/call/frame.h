/* The trampoline's stack frame. It saves every argument register, makes a real call with a copy of
 * the caller's stack words, and saves every result register, so forwarding needs no signature. */
#pragma once
#include "arch/offsets.h"
#include "base.h"

#define SCRATCH_WORDS 42

/* What the return needs to know about the entry. It is in the frame, not the lane, because a fiber
 * may return on another thread. */
struct call {
  const struct hook *hook;
  struct lane *lane;
  u64 index, start;
  u32 slot; /* among the lane's open calls */
  int32_t status;
  bool recorded, lent_status;
  u16 observers; /* the hook's when the call began: they may change meanwhile */
  /* Used only when there are observers. */
  bool has_returned;
  u8 replaced_count;
  struct {
    u64 index, original;
  } replaced[4];
  u64 scratch[SCRATCH_WORDS];
};

struct frame {
  u64 outgoing[32];
  u64 integers[10];
  u64 vectors[8][2];
  u64 result[2];
  u64 result_vectors[4][2];
  struct call call;
  u64 capacities[2]; /* what in/out counts were before the call */
  u64 caller_frame, return_address;
  /* The callee may overwrite its copy, so outputs are found through these. */
  u64 incoming[32];
};

_Static_assert(offsetof(struct frame, integers) == FRAME_INTEGERS, "frame");
_Static_assert(offsetof(struct frame, vectors) == FRAME_VECTORS, "frame");
_Static_assert(offsetof(struct frame, result) == FRAME_RESULT, "frame");
_Static_assert(offsetof(struct frame, result_vectors) == FRAME_RESULT_VECTORS, "frame");
_Static_assert(offsetof(struct frame, call.hook) == FRAME_HOOK, "frame");
_Static_assert(offsetof(struct frame, capacities) == FRAME_CAPACITIES, "frame");
_Static_assert(offsetof(struct frame, caller_frame) == FRAME_LINK, "frame");
_Static_assert(offsetof(struct frame, incoming) == FRAME_INCOMING, "frame");

extern const u8 hook_stubs[] HIDDEN;

/* Returns what to call. NULL makes the trampoline jump straight to the hook's target. */
void *call_enter(struct frame *frame);
void call_leave(struct frame *frame);
