#include "trace/clock.h"

#include <string.h>
#include <time.h>

#include "trace/files.h"

#define CARRY_NS 1000000ull
/* A reading that took longer than this was interrupted, and pairs the two clocks badly. */
#define STEADY_TICKS 1000u
/* The rate is measured anew after this long, since the system may have slept or been slewed. */
#define BASELINE_NS 1000000000ull

static bool counter_is_steady;

static u64 read_clock(clockid_t which) {
  struct timespec time;
  clock_gettime(which, &time);
  return time.tv_sec * 1000000000ull + time.tv_nsec;
}

u64 clock_monotonic(void) { return read_clock(CLOCK_MONOTONIC); }

/* The tightest of a few readings: one that was interrupted would shift the whole process. */
int64_t clock_realtime_offset(void) {
  u64 offset = 0, shortest = UINT64_MAX;
  for (int i = 0; i < 4; i++) {
    u64 before = clock_monotonic(), realtime = read_clock(CLOCK_REALTIME);
    u64 took = clock_monotonic() - before;
    if (took < shortest) shortest = took, offset = realtime - before - took / 2;
  }
  return (int64_t)offset;
}

void clock_start(void) {
  char sources[128];
  file_read_line("/sys/devices/system/clocksource/clocksource0/available_clocksource", sources,
                 sizeof sources);
  counter_is_steady = strstr(sources, COUNTER_CLOCK_SOURCE " ");
}

u64 clock_resynchronise(struct clock *clock) {
  u64 before = counter_ticks(), now = clock_monotonic(), took = counter_ticks() - before;
  clock->trusted_ticks = 0;
  if (!counter_is_steady || took > STEADY_TICKS) return now;
  clock->ticks = before + took / 2;
  clock->nanoseconds = now;
  u64 ticks = clock->ticks - clock->origin_ticks, baseline = now - clock->origin_nanoseconds;
  if (baseline > BASELINE_NS || (int64_t)ticks <= 0) {
    clock->origin_ticks = clock->ticks;
    clock->origin_nanoseconds = now;
  } else if (baseline && (clock->rate = (baseline << 32) / ticks)) {
    /* Carrying a reading no further than its rate was measured keeps the error to one reading's. */
    clock->trusted_ticks = (least(baseline, CARRY_NS) << 32) / clock->rate;
  }
  return now;
}
