#include "trace/spare.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "trace/files.h"

static struct process_header *mapped;
static u64 mapped_device, mapped_inode;

static bool find(struct stat *status) {
  int file = trace_open("spare", O_PATH);
  if (file < 0) return false;
  long error = SYS(newfstatat, file, "", status, AT_EMPTY_PATH);
  SYS(close, file);
  return !error && status->st_size == sizeof *mapped;
}

void spare_follow_trace(void) {
  struct stat status = {0};
  if (!find(&status) || (status.st_dev == mapped_device && status.st_ino == mapped_inode)) return;
  /* If the earlier one was deleted, nobody sees this. */
  if (mapped) __atomic_add_fetch(&mapped->losses[LOSS_ELSEWHERE], 1, __ATOMIC_RELAXED);
  void *header = mapped;
  if (trace_map("spare", sizeof *mapped, &header)) return;
  mapped = header;
  mapped_device = status.st_dev;
  mapped_inode = status.st_ino;
}

struct process_header *spare_header(void) {
  if (!mapped) spare_follow_trace();
  return mapped;
}
