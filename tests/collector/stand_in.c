/* clFlush and clFinish run their "queue" as a function of the program. */
#include <errno.h>
#include <stddef.h>

int clGetPlatformIDs(unsigned count, void **platforms, unsigned *found) {
  *platforms = platforms;
  return 0;
}
int clGetPlatformInfo(void *platform, unsigned name, size_t size, char *value, size_t *written) {
  *value = 0;
  return 0;
}
static volatile int not_a_tail_call;
int clFlush(void (*queue)(void)) { return queue(), not_a_tail_call; }
int clFinish(void (*queue)(void)) { return queue(), not_a_tail_call; }
int clRetainEvent(void *event) { return errno; }
int clReleaseEvent(void *event) { return errno = 77, 0; }
