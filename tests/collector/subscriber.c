/* A user's own XPTI subscriber. Prints how many Unified Runtime calls began on its stream. */
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

static _Atomic long begun;
static void on_begin(void) { begun++; }

void xptiTraceInit(unsigned major, unsigned minor, const char *version, const char *stream) {
  if (strcmp(stream, STREAM)) return;
  void *framework = dlopen("libxptifw.so", RTLD_NOW);
  uint8_t (*stream_named)(const char *) = dlsym(framework, "xptiRegisterStream");
  int (*subscribe)(uint8_t, uint16_t, void *) = dlsym(framework, "xptiRegisterCallback");
  subscribe(stream_named(stream), 28, on_begin);
}

void xptiTraceFinish(const char *stream) {}

__attribute__((destructor)) static void report(void) { printf("subscriber saw %ld\n", begun); }
