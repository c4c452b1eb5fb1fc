/* Prints when it started, on the monotonic clock. */
#include "timing.h"

int main(void) { printf("%.0f\n", now_ns(CLOCK_MONOTONIC)); }
