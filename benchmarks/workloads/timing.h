#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static inline double now_ns(clockid_t clock) {
  struct timespec t;
  clock_gettime(clock, &t);
  return t.tv_sec * 1e9 + t.tv_nsec;
}

/* Prints the nanoseconds that each of n runs of a statement took. */
#define TIME_EACH(n, statement)                                \
  do {                                                         \
    long n_ = (n);                                             \
    double start_ = now_ns(CLOCK_MONOTONIC);                   \
    for (long i_ = 0; i_ < n_; i_++) statement;                \
    printf("%.2f\n", (now_ns(CLOCK_MONOTONIC) - start_) / n_); \
  } while (0)
