#include "trace/process.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "settings.h"
#include "trace/clock.h"
#include "trace/notes.h"
#include "trace/spare.h"

struct process *process;
bool fork_goes_unseen;

/* Losses from before there was a file to count them in. */
static struct process_header unsaved;

void *process_allocate(size_t size) {
  void *pages = pages_allocate(size);
  if (pages && SYS(madvise, pages, size, MADV_WIPEONFORK)) fork_goes_unseen = true;
  return pages;
}

bool process_start(void) {
  if (trace_is_foreign())
    return complain("not recording, as this trace has another format", settings.output), false;
  /* With no launcher, the first process makes the trace, so that one with no calls has it too. */
  const char *first = getenv("URTRACE_FIRST_PID");
  if (first && atol(first) == SYS(getpid)) trace_prepare();
  return (process = process_allocate(sizeof *process));
}

u64 signals_hold(void) {
  u64 all = ~0ull, before = 0;
  SYS(rt_sigprocmask, SIG_BLOCK, &all, &before, sizeof all);
  return before;
}

void signals_restore(u64 mask) { SYS(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask); }

enum loss loss_of_error(int error) {
  if (error == -ENOSPC || error == -EDQUOT) return LOSS_DISK_FULL;
  return error == -EFBIG ? LOSS_SIZE_LIMIT : LOSS_UNWRITABLE;
}

void process_count_loss(enum loss cause) {
  struct process_header *header = __atomic_load_n(&process->header, __ATOMIC_ACQUIRE);
  __atomic_add_fetch(&(header ? header : &unsaved)->losses[cause], 1, __ATOMIC_RELAXED);
}

void process_retract_loss(enum loss cause) {
  if (process->header) __atomic_sub_fetch(&process->header->losses[cause], 1, __ATOMIC_RELAXED);
}

static void count_losses_in(struct process_header *header) {
  __atomic_store_n(&process->header, header, __ATOMIC_RELEASE);
  for (int i = 0; i < LOSS_KINDS; i++) {
    u64 count = __atomic_exchange_n(&unsaved.losses[i], 0, __ATOMIC_RELAXED);
    __atomic_add_fetch(&header->losses[i], count, __ATOMIC_RELAXED);
  }
}

/* A file that was deleted is made again with its counters, so the calls that went with it show. */
static int make_file(const char *path) {
  struct process_header fresh = {.magic = PROCESS_MAGIC,
                                 .pid = process->pid,
                                 .parent = (u32)SYS(getppid),
                                 .began = clock_monotonic(),
                                 .realtime_offset = clock_realtime_offset()};
  void *header = process->has_file ? process->header : NULL;
  struct span notes = notes_text();
  struct iovec pieces[] = {{header ? header : &fresh, sizeof fresh},
                           {(void *)notes.start, notes.size}};
  int error = trace_prepare();
  spare_follow_trace();
  if (!error) error = trace_publish(path, pieces, LENGTH(pieces));
  if (!error) error = trace_map(path, sizeof fresh, &header);
  if (error) return error;
  /* A resume may come between the first look and the store. */
  if (trace_has("paused")) {
    __atomic_store_n(&((struct process_header *)header)->paused, 1, __ATOMIC_SEQ_CST);
    if (!trace_has("paused")) ((struct process_header *)header)->paused = 0;
  }
  count_losses_in(header);
  process->generation++;
  __atomic_store_n(&process->has_file, true, __ATOMIC_SEQ_CST);
  process->notes_are_stale = true;
  return 0;
}

static void do_without_file(int error) {
  if (spare_header()) return count_losses_in(spare_header());
  process->header = &unsaved;
  char problem[96];
  snprintf(problem, sizeof problem, "not recording (%s)", strerror(-error));
  complain(problem, settings.output);
}

static int bring_up_to_date(void) {
  char path[NAME_LIMIT];
  if (!process->pid) {
    process->pid = (int)SYS(getpid);
    snprintf(process->name, sizeof process->name, "%s-%d-%lu", notes_identify(), process->pid,
             clock_monotonic() + clock_realtime_offset());
    clock_start();
  }
  snprintf(path, sizeof path, "processes/%s", process->name);
  int error = process->has_file && trace_has(path) ? 0 : make_file(path);
  if (!process->header) do_without_file(error);
  if (error || !__atomic_exchange_n(&process->notes_are_stale, false, __ATOMIC_SEQ_CST))
    return error;
  error = trace_prepare();
  if (!error) error = notes_store_specs();
  if (!error) error = trace_overwrite(path, sizeof(struct process_header), notes_text());
  if (error) process->notes_are_stale = true;
  return error;
}

u64 process_lock(int *lock) {
  u64 mask = signals_hold();
  while (__atomic_exchange_n(lock, 1, __ATOMIC_ACQUIRE))
    SYS(nanosleep, &((struct timespec){.tv_nsec = 20000}), NULL);
  return mask;
}

void process_unlock(int *lock, u64 mask) {
  __atomic_store_n(lock, 0, __ATOMIC_RELEASE);
  signals_restore(mask);
}

int process_open(void) {
  u64 mask = process_lock(&process->lock);
  int error = bring_up_to_date();
  process_unlock(&process->lock, mask);
  return error;
}

void process_notes_changed(void) {
  u64 mask = process_lock(&process->lock);
  spare_header();
  process_unlock(&process->lock, mask);
  __atomic_store_n(&process->notes_are_stale, true, __ATOMIC_SEQ_CST);
  if (settings.eager || __atomic_load_n(&process->has_file, __ATOMIC_SEQ_CST)) process_open();
}
