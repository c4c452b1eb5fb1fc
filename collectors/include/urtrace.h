/* Named ranges for C and C++ programs. There is nothing to link (before glibc 2.34, -ldl). When
 * the program is not traced, a mark is one test of a static variable.
 *
 *   urtrace_begin("solve");
 *   ...
 *   urtrace_end("solve");
 */
#ifndef URTRACE_H
#define URTRACE_H

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

typedef void (*urtrace_mark_function)(const char *name);

struct urtrace_mark_state {
  int looked; /* 1 if the program is not traced, 2 if it is */
  urtrace_mark_function function;
};

/* The library is found by name only in a traced process. Without URTRACE_OUTPUT it is not loaded,
 * but urtrace.record() may have loaded it. */
static __inline__ void urtrace_look(struct urtrace_mark_state *state, const char *symbol) {
  int saved_errno = errno;
  int flags = getenv("URTRACE_OUTPUT") ? RTLD_NOW : RTLD_NOW | RTLD_NOLOAD;
  void *bridge = dlopen("liburtrace-bridge.so", flags);
  void *found = bridge ? dlsym(bridge, symbol) : bridge;
  urtrace_mark_function function;
  if (!found) dlerror();
  memcpy(&function, &found, sizeof found);
  __atomic_store_n(&state->function, function, __ATOMIC_RELAXED);
  __atomic_store_n(&state->looked, found ? 2 : 1, __ATOMIC_RELEASE);
  errno = saved_errno;
}

static __inline__ void urtrace_mark(struct urtrace_mark_state *state, const char *symbol,
                                    const char *name) {
  int looked = __atomic_load_n(&state->looked, __ATOMIC_ACQUIRE);
  urtrace_mark_function function;
  if (__builtin_expect(looked == 1, 1)) return;
  if (!looked) urtrace_look(state, symbol);
  function = __atomic_load_n(&state->function, __ATOMIC_RELAXED);
  if (function) function(name);
}

static __inline__ void urtrace_begin(const char *name) {
  static struct urtrace_mark_state state;
  urtrace_mark(&state, "urtrace_range_begin", name);
}

/* Ends this thread's latest range of that name. */
static __inline__ void urtrace_end(const char *name) {
  static struct urtrace_mark_state state;
  urtrace_mark(&state, "urtrace_range_end", name);
}

#endif
