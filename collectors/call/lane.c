/* Hands lanes to threads. No destructor runs when a thread ends, as its last calls may come from
 * other destructors. Instead a new thread takes over the lane of one that is gone. */
#include "call/lane.h"

#include <errno.h>
#include <string.h>

/* Bounds the cost of a thread's first call in a process with thousands of threads. */
#define CHECKS_PER_NEW_THREAD 64

__thread struct lane *own_lane;

static bool take_if_ended(struct lane *lane, int tid) {
  int owner = __atomic_load_n(&lane->tid, __ATOMIC_RELAXED);
  return SYS(tgkill, process->pid, owner, 0) == -ESRCH &&
         __atomic_compare_exchange_n(&lane->tid, &owner, tid, false, __ATOMIC_ACQUIRE,
                                     __ATOMIC_RELAXED);
}

static struct lane *take_over(int tid) {
  struct lane *first = __atomic_load_n(&process->lanes, __ATOMIC_ACQUIRE);
  struct lane *lane = __atomic_load_n(&process->next_to_check, __ATOMIC_ACQUIRE);
  for (u64 left = first ? least(process->lane_count, CHECKS_PER_NEW_THREAD) : 0; left; left--) {
    lane = lane && lane->next ? lane->next : first;
    __atomic_store_n(&process->next_to_check, lane, __ATOMIC_RELEASE);
    if (take_if_ended(lane, tid)) return lane;
  }
  return NULL;
}

static struct lane *add_lane(int tid) {
  struct lane *lane = process_allocate(sizeof *lane);
  if (!lane) return NULL;
  lane->tid = tid;
  lane->writer.lane = __atomic_fetch_add(&process->lane_count, 1, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(&process->lanes, &lane->next, lane, false, __ATOMIC_RELEASE,
                                      __ATOMIC_RELAXED));
  return lane;
}

static struct lane *new_lane(void) {
  if (!__atomic_load_n(&process->header, __ATOMIC_ACQUIRE)) process_open();
  int tid = (int)SYS(gettid);
  struct lane *lane = take_over(tid);
  if (!lane && !(lane = add_lane(tid))) return NULL;
  lane->state = lane->idle_state = fork_goes_unseen ? LANE_UNCHECKED : LANE_READY;
  lane->open_count = 0;
  lane->inner = NULL;
  lane->writer.tid = (u32)tid;
  lane->writer.capacity = 0; /* a chunk has one thread */
  stack_find(&lane->stack, tid == process->pid);
  return lane;
}

static void forget_parent(void) {
  if (!fork_goes_unseen || !process->pid || process->pid == SYS(getpid)) return;
  memset(process, 0, sizeof *process);
  own_lane = NULL;
}

COLD struct lane *lane_find(void) {
  forget_parent();
  struct lane **place = &own_lane;
  while (*place && (*place)->state == LANE_BUSY) place = &(*place)->inner;
  if (!*place || !(*place)->tid) {
    u64 mask = signals_hold();
    if (!*place || !(*place)->tid) *place = new_lane();
    signals_restore(mask);
  }
  return *place;
}

void lanes_close(bool exits_normally) {
  /* A child of vfork sees its parent's memory. */
  if (!process->has_file || process->pid != SYS(getpid)) return;
  u64 mask = signals_hold();
  int tid = (int)SYS(gettid);
  process_notes_changed(); /* puts back whatever was deleted meanwhile */
  for (struct lane *lane = process->lanes; lane; lane = lane->next)
    if (lane->tid == tid ? lane->state != LANE_BUSY : take_if_ended(lane, tid))
      writer_close(&lane->writer);
    else
      writer_abandon(&lane->writer);
  if (exits_normally) process->header->exited = clock_monotonic();
  signals_restore(mask);
}
