#include "trace/budget.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "settings.h"
#include "trace/process.h"

/* A process surveys the directory each time it has written this share of the limit. */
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
  if (!settings.last || (survey->count == survey->capacity && !grow(survey))) return;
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

static u64 survey_and_trim(u64 wanted) {
  struct survey survey = {0};
  directory_visit("calls", add_segment, &survey);
  while (survey.count && survey.total + wanted > settings.last) drop_oldest(&survey);
  if (survey.capacity) SYS(munmap, survey.segments, survey.capacity * sizeof(struct segment));
  return survey.total;
}

u64 budget_segment_size(void) {
  return least(settings.last ? settings.last / STEPS : GIB, file_size_limit());
}

bool budget_admit(u64 bytes) {
  struct budget *budget = &process->budget;
  u64 limit = least(settings.last - 1, settings.max_size - 1) + 1, step = limit / STEPS;
  if (!limit) return true;
  if (__atomic_add_fetch(&budget->since_survey, bytes, __ATOMIC_RELAXED) > step ||
      !budget->surveyed) {
    budget->since_survey = 0;
    budget->surveyed = true;
    budget->used = survey_and_trim(bytes + step);
  }
  u64 used = __atomic_add_fetch(&budget->used, bytes, __ATOMIC_RELAXED);
  return !settings.max_size || used <= settings.max_size;
}
