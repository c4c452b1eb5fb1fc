#include "trace/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#include "settings.h"
#include "trace/clock.h"
#include "trace/format.h"

static int open_at(int directory, const char *path, int flags) {
  long file;
  do file = SYS(openat, directory, path, flags | O_CLOEXEC, 0600);
  while (file == -EINTR);
  return (int)file;
}

void *pages_allocate(size_t size) {
  long pages = SYS(mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return pages < 0 ? NULL : (void *)pages;
}

struct span file_view(int directory, const char *path) {
  int file = open_at(directory, path, O_RDONLY | O_NONBLOCK);
  if (file < 0) return (struct span){0};
  long size = SYS(lseek, file, 0, SEEK_END);
  long start = size > 0 ? SYS(mmap, NULL, size, PROT_READ, MAP_PRIVATE, file, 0) : -1;
  SYS(close, file);
  return start < 0 ? (struct span){0} : (struct span){(const u8 *)start, size};
}

void file_unview(struct span view) {
  if (view.size) SYS(munmap, view.start, view.size);
}

void file_read_line(const char *path, char *text, size_t capacity) {
  memset(text, 0, capacity);
  int file = open_at(AT_FDCWD, path, O_RDONLY);
  if (file < 0) return;
  SYS(read, file, text, capacity - 1);
  SYS(close, file);
  text[strcspn(text, "\n")] = 0;
}

static void visit_open(int directory, void (*visit)(int, const char *, void *), void *context) {
  _Alignas(8) char entries[1024] = {0};
  for (long size; (size = SYS(getdents64, directory, entries, sizeof entries)) > 0;)
    for (long at = 0; at < size;) {
      const struct dirent64 *entry = (const void *)(entries + at);
      if (entry->d_name[0] != '.') visit(directory, entry->d_name, context);
      at += entry->d_reclen;
    }
}

void directory_visit(const char *path, void (*visit)(int, const char *, void *), void *context) {
  int flags = O_RDONLY | O_DIRECTORY;
  int directory = *path == '/' ? open_at(AT_FDCWD, path, flags) : trace_open(path, flags);
  if (directory < 0) return;
  visit_open(directory, visit, context);
  SYS(close, directory);
}

/* Joining paths would need 4 KiB of what may be a very small stack. */
static int open_root(void) { return open_at(AT_FDCWD, settings.output, O_PATH | O_DIRECTORY); }

int trace_open(const char *name, int flags) {
  int root = open_root();
  if (root < 0) return root;
  int file = open_at(root, name, flags | O_NOFOLLOW);
  SYS(close, root);
  return file;
}

bool trace_has(const char *name) {
  int file = trace_open(name, O_PATH);
  if (file >= 0) SYS(close, file);
  return file != -ENOENT;
}

void trace_remove(const char *name) {
  int root = open_root();
  if (root < 0) return;
  SYS(unlinkat, root, name, 0);
  SYS(close, root);
}

u64 file_size_limit(void) {
  struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
  SYS(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit);
  return limit.rlim_cur;
}

/* Leaves the program room for its own files: 5% of the disk, at most 1 GiB, and less on a disk
 * that was already that full. */
static bool leaves_room(int file, u64 bytes) {
  static u64 reserve;
  struct statfs disk = {0};
  if (SYS(fstatfs, file, &disk) || !disk.f_blocks) return true;
  u64 share = disk.f_blocks * disk.f_bsize / 20, available = disk.f_bavail * disk.f_bsize;
  if (!reserve) reserve = least(share, greatest(16 * MIB, least(GIB, available / 2)));
  return available >= reserve + bytes;
}

static int write_all(int file, u64 offset, const struct iovec *pieces, int count) {
  u64 total = 0;
  for (int i = 0; i < count; i++) total += pieces[i].iov_len;
  if (offset + total > file_size_limit()) return -EFBIG;
  /* What fits in one block may use the reserve, so that a loss can still be told. */
  if (total > GRAIN && !leaves_room(file, total)) return -ENOSPC;
  long wrote = SYS(pwritev, file, pieces, count, offset, 0);
  /* After a short write, the rest piece by piece: that ends in success or in the reason. */
  u64 done = wrote < 0 ? 0 : (u64)wrote, start = 0;
  for (int i = 0; i < count; start += pieces[i++].iov_len)
    while (done < start + pieces[i].iov_len) {
      wrote = SYS(pwrite64, file, (const u8 *)pieces[i].iov_base + (done - start),
                  start + pieces[i].iov_len - done, offset + done);
      if (wrote <= 0 && wrote != -EINTR) return wrote ? (int)wrote : -EIO;
      if (wrote > 0) done += (u64)wrote;
    }
  return 0;
}

/* A network file system reports a full disk only at close. */
static int finish(int file, int error) {
  long closed = SYS(close, file);
  return error || closed == -EINTR ? error : (int)closed;
}

static int publish(const char *name, const struct iovec *pieces, int count, bool replace) {
  char draft[48];
  snprintf(draft, sizeof draft, ".draft-%ld-%lx", SYS(gettid), clock_monotonic());
  int root = open_root();
  if (root < 0) return root;
  int file = open_at(root, draft, O_WRONLY | O_CREAT | O_EXCL);
  int error = file < 0 ? file : finish(file, write_all(file, 0, pieces, count));
  if (!error && (replace || SYS(faccessat, root, name, F_OK)))
    error = (int)SYS(renameat, root, draft, root, name);
  if (file >= 0) SYS(unlinkat, root, draft, 0);
  SYS(close, root);
  return error;
}

int trace_publish(const char *name, const struct iovec *pieces, int count) {
  return publish(name, pieces, count, true);
}

int trace_append(const char *name, const struct iovec *pieces, int count) {
  int file = trace_open(name, O_WRONLY | O_CREAT);
  if (file < 0) return file;
  long end = SYS(lseek, file, 0, SEEK_END);
  int error = end < 0 ? (int)end : write_all(file, end, pieces, count);
  if (error && end >= 0) SYS(ftruncate, file, end);
  return finish(file, error);
}

void trace_reserve(const char *name, u64 size) {
  int file = trace_open(name, O_WRONLY);
  if (file < 0) return;
  long end = SYS(lseek, file, 0, SEEK_END);
  if (!size)
    SYS(ftruncate, file, end);
  else if (size > (u64)end && leaves_room(file, 2 * (size - end)))
    SYS(fallocate, file, FALLOC_FL_KEEP_SIZE, end, size - end);
  SYS(close, file);
}

int trace_overwrite(const char *name, u64 offset, struct span bytes) {
  int file = trace_open(name, O_WRONLY);
  if (file < 0) return file;
  return finish(file, write_all(file, offset, &(struct iovec){(void *)bytes.start, bytes.size}, 1));
}

int trace_map(const char *name, size_t size, void **address) {
  int file = trace_open(name, O_RDWR);
  if (file < 0) return file;
  /* Touching a mapping past the end of its file would kill the program with SIGBUS. */
  long start = SYS(lseek, file, 0, SEEK_END) < (long)size
                   ? -EIO
                   : SYS(mmap, *address, size, PROT_READ | PROT_WRITE,
                         MAP_SHARED | (*address ? MAP_FIXED : 0), file, 0);
  SYS(close, file);
  if (start < 0) return (int)start;
  *address = (void *)start;
  return 0;
}

static void make_root(void) {
  char *path = pages_allocate(PATH_LIMIT);
  if (!path) return;
  for (size_t i = 0; settings.output[i]; path[i] = settings.output[i], i++)
    if (i && settings.output[i] == '/' && settings.output[i + 1])
      SYS(mkdirat, AT_FDCWD, path, 0777);
  SYS(mkdirat, AT_FDCWD, path, 0700);
  SYS(munmap, path, PATH_LIMIT);
}

bool trace_is_foreign(void) {
  char start[32] = "";
  int file = trace_open("urtrace.json", O_RDONLY | O_NONBLOCK);
  if (file < 0) return false;
  SYS(read, file, start, sizeof start - 1);
  SYS(close, file);
  int format = FORMAT;
  sscanf(start, " { \"format\" : %d", &format);
  return format != FORMAT;
}

int trace_prepare(void) {
  static const char *const folders[] = {"processes", "calls", "live", "contents"};
  static const struct process_header no_losses;
  if (!trace_has(".")) make_root();
  int root = open_root();
  if (root < 0) return root;
  for (size_t i = 0; i < LENGTH(folders); i++) SYS(mkdirat, root, folders[i], 0700);
  SYS(close, root);
  if (!trace_has("spare"))
    publish("spare", &(struct iovec){(void *)&no_losses, sizeof no_losses}, 1, false);
  if (trace_has("urtrace.json")) return 0;
  if (settings.paused) publish("paused", NULL, 0, false);
  return publish("urtrace.json", &(struct iovec){MANIFEST, strlen(MANIFEST)}, 1, false);
}
