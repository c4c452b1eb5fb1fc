/* counting COUNTERS THREADS CALLS: each thread counts, in a shared file, the marker calls that it is
 * about to make and those that have returned. With 0 calls it runs until it is killed, and with -1
 * it makes as many as each line of its input says. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "marker.h"

struct counter {
  _Alignas(64) volatile long begun;
  volatile long returned;
};

static long calls;

static void *count(void *argument) {
  struct counter *counter = argument;
  char profile[77];
  for (long i = 0; !calls || i < calls; i++) {
    counter->begun++;
    clGetPlatformInfo(NULL, CL_PLATFORM_PROFILE, sizeof profile, profile, NULL);
    counter->returned++;
  }
  return NULL;
}

int main(int argc, char **argv) {
  int threads = atoi(argv[2]), file = open(argv[1], O_RDWR);
  struct counter *counters = mmap(NULL, threads * sizeof *counters, 3, MAP_SHARED, file, 0);
  pthread_t ids[threads];
  if ((calls = atol(argv[3])) < 0) {
    while (scanf("%ld", &calls) == 1) count(counters), puts("done"), fflush(stdout);
    return 0;
  }
  for (int i = 0; i < threads; i++) pthread_create(&ids[i], NULL, count, &counters[i]);
  for (int i = 0; i < threads; i++) pthread_join(ids[i], NULL);
}
