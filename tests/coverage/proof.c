/* Makes the calls that standard input lists, and reports what each side saw. See signatures.py. */
#include "proof.h"

#include <alloca.h>
#include <assert.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#define BASE ((char *)0x2000000000)
enum { MIB = 1 << 20, ON_STACK = 4 * MIB, END = 6 * MIB, MOST = 32 };

static struct step {
  char *arena;
  uint32_t function, count, size;
  int32_t callback; /* the parameter that the callee calls, with the next step, or -1 */
} step;

static int take(void *to, size_t size) { return !size || fread(to, size, 1, stdin); }

static int make_call(void *target) {
  slot arguments[MOST];
  if (!take(&step, sizeof step)) return 0;
  assert(take(arguments, step.count * sizeof(slot)) && take(step.arena, step.size));
  functions[step.function].call(target ? target : functions[step.function].target, arguments);
  return 1;
}

void report(const void *at, size_t size) {
  putchar((int)size);
  fwrite(at, size, 1, stdout);
}

const void *serve(uint32_t function, size_t count, const struct value *received) {
  static slot result;
  struct step own = step;
  report(&function, sizeof function);
  for (size_t i = 0; i < count; i++) report(received[i].at, received[i].size);
  if (own.callback >= 0) assert(make_call(*(void *const *)received[own.callback].at));
  assert(take(own.arena, own.size) && take(&result, sizeof result));
  return &result;
}

/* The collector has one path for values on the stack and one for others, so there are two arenas.
 */
static void *make_calls(void *unused) {
  char *volatile floor = alloca((size_t)((char *)&unused - (BASE + ON_STACK)));
  while (make_call(NULL)) continue;
  return floor;
}

int main(void) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS;
  assert(mmap(BASE, END, PROT_READ | PROT_WRITE, flags, -1, 0) == BASE);
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, BASE + MIB, END - MIB);
  return pthread_create(&thread, &attributes, make_calls, NULL) || pthread_join(thread, NULL);
}
