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
  u32 depth; /* of the calls inside it */
};

struct lane {
  int tid;   /* 0 in a forked child */
  bool busy; /* the collector is using it, so a signal handler must take `inner` */
  u32 open_count;
  struct clock clock;
  struct stack stack;
  struct lane *inner, *next;
  struct writer writer;
  struct open_call open[OPEN_LIMIT];
  /* XPTI reports a call's begin and end from two callbacks, with no frame between them. */
  struct call reported[OPEN_LIMIT];
};

extern __thread struct lane *own_lane __attribute__((tls_model("initial-exec")));

struct lane *lane_find(void);
/* Writes out the lanes of this thread and of threads that have ended. */
void lanes_close(void);

/* NULL only when out of memory. */
INLINE struct lane *lane_acquire(void) {
  struct lane *lane = own_lane;
  if (unlikely(!lane || !lane->tid || lane->busy || fork_goes_unseen) && !(lane = lane_find()))
    return NULL;
  lane->busy = true;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  return lane;
}

INLINE void lane_release(struct lane *lane) {
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  lane->busy = false;
}
