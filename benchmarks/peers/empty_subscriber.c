/* An XPTI subscriber that hears every Unified Runtime call and does nothing. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { FUNCTION_WITH_ARGS_BEGIN = 28, FUNCTION_WITH_ARGS_END = 29 };
typedef void callback(uint16_t, void *, void *, uint64_t, const void *);
static int heard;

static void ignore(uint16_t type, void *parent, void *event, uint64_t instance, const void *data) {
  heard = 1;
}

void xptiTraceInit(unsigned major, unsigned minor, const char *version, const char *stream) {
  if (strcmp(stream, "ur.call")) return;
  void *framework = dlopen(getenv("XPTI_FRAMEWORK_DISPATCHER"), RTLD_NOW);
  uint8_t (*register_stream)(const char *) = dlsym(framework, "xptiRegisterStream");
  int (*subscribe)(uint8_t, uint16_t, callback *) = dlsym(framework, "xptiRegisterCallback");
  subscribe(register_stream(stream), FUNCTION_WITH_ARGS_BEGIN, ignore);
  subscribe(register_stream(stream), FUNCTION_WITH_ARGS_END, ignore);
}

void xptiTraceFinish(const char *stream) {}

/* A subscriber that heard nothing would be no baseline. */
__attribute__((destructor)) static void check(void) {
  if (!heard) _Exit(3);
}
