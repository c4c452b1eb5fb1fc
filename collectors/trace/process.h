/* This process's file in the trace. It is made at the first call, so a shell script under
 * `urtrace env` leaves nothing behind. */
#pragma once
#include "trace/files.h"
#include "trace/format.h"

/* The kernel zeroes this, and every lane, in a forked child, which so starts a file of its own
 * however it was forked. */
extern struct process {
  struct process_header *header; /* the file's, the trace's spare one or, at worst, in memory */
  int pid;
  int lock, layers_lock, queues_lock, streams_lock;
  bool has_file, notes_are_stale;
  u32 generation; /* rises when the file had to be made again */
  char name[NAME_LIMIT / 8 * 7];
  struct lane *lanes, *next_to_check;
  u32 lane_count;
  u64 bytes_offered; /* to the flight recorder */
} *process HIDDEN;

/* Set where the kernel cannot zero memory at a fork: then every call compares the pid. */
extern bool fork_goes_unseen HIDDEN;

bool process_start(void);
void *process_allocate(size_t size);
/* Makes sure that the file, its notes and the specs are in the trace. Sets `header` even if not. */
int process_open(void);
/* Call after adding notes. */
void process_notes_changed(void);
void process_count_loss(enum loss cause);
void process_retract_loss(enum loss cause);
enum loss loss_of_error(int error);

/* Holds signals back, so that a handler cannot re-enter or jump out of the slow paths. */
u64 signals_hold(void);
void signals_restore(u64 mask);
/* For rare work. Holds signals back too. A lock in memory that a fork zeroes is free in the child.
 */
u64 process_lock(int *lock);
void process_unlock(int *lock, u64 mask);
