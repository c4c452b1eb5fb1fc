/* Named ranges for C and C++ programs. There is nothing to link. When the program is not traced,
 * a mark is one test of a static variable.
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
  int looked;
  urtrace_mark_function function;
};

static inline void urtrace_mark(struct urtrace_mark_state *state, const char *symbol,
                                const char *name) {
  if (__builtin_expect(!__atomic_load_n(&state->looked, __ATOMIC_ACQUIRE), 0)) {
    int saved_errno = errno;
    void *bridge = getenv("URTRACE_OUTPUT") ? dlopen("liburtrace-bridge.so", RTLD_NOW) : NULL;
    void *found = bridge ? dlsym(bridge, symbol) : NULL;
    memcpy(&state->function, &found, sizeof found);
    __atomic_store_n(&state->looked, 1, __ATOMIC_RELEASE);
    errno = saved_errno;
  }
  if (__builtin_expect(state->function != NULL, 0)) state->function(name);
}

static inline void urtrace_begin(const char *name) {
  static struct urtrace_mark_state state;
  urtrace_mark(&state, "urtrace_range_begin", name);
}

/* Ends this thread's latest range of that name. */
static inline void urtrace_end(const char *name) {
  static struct urtrace_mark_state state;
  urtrace_mark(&state, "urtrace_range_end", name);
}

#endif
