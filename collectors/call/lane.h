/* All that a thread needs to record, so that no call takes a lock. */
#pragma once
#include "call/frame.h"
#include "call/memory.h"
#include "trace/clock.h"
#include "trace/process.h"
#include "trace/writer.h"

#define OPEN_LIMIT DEPTH_LIMIT

struct open_call {
  const void *position; /* on the stack */
  const struct hook *hook;
  const struct call *call;
  u32 depth;   /* of the calls inside it */
  bool is_own; /* not a call: an observer is making calls of its own */
};

enum lane_state {
  LANE_UNCHECKED, /* in a forked child, or possibly so */
  LANE_READY,
  LANE_BUSY, /* the collector is using it, so a signal handler must take `inner` */
};

struct lane {
  /* XPTI reports a call's begin and end separately, with no frame between them. This comes first
   * to keep the busy fields off the page offsets of the headers, which the CPU would confuse. */
  struct call reported[OPEN_LIMIT];
  int tid; /* 0 in a forked child */
  u8 state, idle_state;
  u32 open_count;
  struct clock clock;
  struct stack stack;
  struct lane *inner, *next;
  struct writer writer;
  struct open_call open[OPEN_LIMIT];
};

extern __thread struct lane *own_lane __attribute__((tls_model("initial-exec")));

struct lane *lane_find(void);
/* Writes out the lanes of this thread and of threads that have ended. */
void lanes_close(bool exits_normally);

INLINE struct lane *lane_hold(struct lane *lane) {
  lane->state = LANE_BUSY;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  return lane;
}

/* NULL unless the thread's own lane can be used as it is. */
INLINE struct lane *lane_acquire_ready(void) {
  struct lane *lane = own_lane;
  return likely(lane && lane->state == LANE_READY) ? lane_hold(lane) : NULL;
}

/* NULL only when out of memory. */
INLINE struct lane *lane_acquire(void) {
  struct lane *lane = lane_acquire_ready();
  if (likely(lane)) return lane;
  return (lane = lane_find()) ? lane_hold(lane) : NULL;
}

INLINE void lane_release(struct lane *lane) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  lane->state = lane->idle_state;
}
