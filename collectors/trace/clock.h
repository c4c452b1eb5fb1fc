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

INLINE u64 clock_now(struct clock *clock) {
  u64 elapsed = counter_ticks() - clock->ticks;
  u64 now = likely(elapsed < clock->trusted_ticks)
                ? clock->nanoseconds + (elapsed * clock->rate >> 32)
                : clock_resynchronise(clock);
  return clock->latest = greatest(now, clock->latest);
}
