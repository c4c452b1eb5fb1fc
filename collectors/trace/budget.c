#include "trace/budget.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "settings.h"
#include "trace/process.h"

/* Under --last, a process surveys the directory each time it has written this share. */
#define STEPS 16

struct segment {
  u64 size, modified;
  char path[NAME_LIMIT];
};

struct survey {
  struct segment *segments;
  size_t count, capacity;
  u64 total;
};

static bool grow(struct survey *survey) {
  size_t before = survey->capacity * sizeof(struct segment), capacity = 2 * survey->capacity + 256;
  struct segment *segments = pages_allocate(capacity * sizeof(struct segment));
  if (!segments) return false;
  if (before) {
    memcpy(segments, survey->segments, before);
    SYS(munmap, survey->segments, before);
  }
  survey->segments = segments;
  survey->capacity = capacity;
  return true;
}

/* HOST-PID-START.LANE.SEGMENT. Plain LD_PRELOAD may be pointed at a directory of other things. */
static bool is_segment(const char *name) {
  const char *at = name + strcspn(name, "-");
  for (const char *separator = "--.."; *separator; separator++) {
    size_t digits = *at == *separator ? strspn(at + 1, "0123456789") : 0;
    if (!digits) return false;
    at += 1 + digits;
  }
  return !*at;
}

static void add_segment(int directory, const char *name, void *context) {
  struct survey *survey = context;
  struct stat status = {0};
  if (!is_segment(name) || SYS(newfstatat, directory, name, &status, AT_SYMLINK_NOFOLLOW)) return;
  survey->total += status.st_size;
  if (survey->count == survey->capacity && !grow(survey)) return;
  struct segment *segment = &survey->segments[survey->count++];
  segment->size = status.st_size;
  segment->modified = status.st_mtim.tv_sec * 1000000000ull + status.st_mtim.tv_nsec;
  strncat(strcpy(segment->path, "calls/"), name, NAME_LIMIT - sizeof "calls/");
}

/* File times are coarse, so equal ones are told apart by the number in the name. */
static bool is_older(const struct segment *a, const struct segment *b) {
  if (a->modified != b->modified) return a->modified < b->modified;
  size_t length = strlen(a->path), other = strlen(b->path);
  return length != other ? length < other : strcmp(a->path, b->path) < 0;
}

static void drop_oldest(struct survey *survey) {
  struct segment *oldest = survey->segments;
  for (size_t i = 1; i < survey->count; i++)
    if (is_older(&survey->segments[i], oldest)) oldest = &survey->segments[i];
  trace_remove(oldest->path);
  survey->total -= oldest->size;
  *oldest = survey->segments[--survey->count];
}

static void survey_and_trim(u64 wanted) {
  struct survey survey = {0};
  directory_visit("calls", add_segment, &survey);
  while (survey.count && survey.total + wanted > settings.last) drop_oldest(&survey);
  if (survey.capacity) SYS(munmap, survey.segments, survey.capacity * sizeof(struct segment));
}

u64 budget_segment_size(void) {
  return least(settings.last ? settings.last / STEPS : GIB, file_size_limit());
}

static void drop_for(u64 bytes) {
  u64 step = settings.last / STEPS;
  u64 before = __atomic_fetch_add(&process->bytes_offered, bytes, __ATOMIC_RELAXED);
  /* Ranks write in step. Out of phase, one of them surveys for each step that all have written. */
  u64 position = before + process->header->began * 0x9e3779b97f4a7c15ull % step;
  if (!before || position % step + bytes >= step) survey_and_trim(bytes + step);
}

/* An append is the one atomic addition that all threads and processes share, and needs no lock. A
 * survey would miss the chunks that others are about to write. */
static int claim(u64 bytes) {
  static u8 zeros[sizeof(struct live_chunk) / KIB + 4];
  /* Halved, so that what others append meanwhile cannot bring on a SIGXFSZ. */
  u64 limit = least(settings.max_size / KIB, file_size_limit() / 2);
  u64 wanted = (bytes + KIB - 1) / KIB;
  int file = trace_open("urtrace.tally", O_WRONLY | O_CREAT | O_APPEND);
  if (file < 0) return file;
  long wrote =
      SYS(lseek, file, 0, SEEK_END) + wanted > limit ? -EFBIG : SYS(write, file, zeros, wanted);
  u64 end = SYS(lseek, file, 0, SEEK_CUR);
  SYS(close, file);
  return wrote < 0 ? (int)wrote : (u64)wrote < wanted ? -ENOSPC : end > limit ? -EFBIG : 0;
}

int budget_admit(u64 bytes, u64 *claimed) {
  if (settings.max_size && bytes > *claimed) {
    int error = claim(bytes - *claimed);
    if (error) return error;
    *claimed = bytes;
  }
  if (settings.last) drop_for(bytes);
  return 0;
}
