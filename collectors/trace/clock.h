/* CLOCK_MONOTONIC at the price of the CPU's counter: each lane reads the real clock every
 * millisecond at most, and counts ticks in between. */
#pragma once
#include "base.h"

struct clock {
  u64 ticks, nanoseconds; /* the last reading of both */
  u64 trusted_ticks;      /* how far that reading may be carried */
  u64 rate;               /* nanoseconds a tick, times 2^32 */
  u64 latest;
  u64 origin_ticks, origin_nanoseconds; /* where the rate is measured from */
};

void clock_start(void);
u64 clock_monotonic(void);
int64_t clock_realtime_offset(void);
u64 clock_resynchronise(struct clock *clock);

/* False if the real clock must be read first. */
INLINE bool clock_carry(struct clock *clock, u64 *now) {
  u64 elapsed = counter_ticks() - clock->ticks;
  if (unlikely(elapsed >= clock->trusted_ticks)) return false;
  *now = clock->nanoseconds + (elapsed * clock->rate >> 32);
  if (unlikely(*now < clock->latest)) return false;
  clock->latest = *now;
  return true;
}

INLINE u64 clock_now(struct clock *clock) {
  u64 now;
  if (clock_carry(clock, &now)) return now;
  return clock->latest = greatest(clock_resynchronise(clock), clock->latest);
}
