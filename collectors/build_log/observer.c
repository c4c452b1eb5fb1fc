/* Keeps the log of a failed OpenCL build, which the application may never ask for. */
#include <string.h>

#include "call/observer.h"
#include "trace/files.h"

/* A build that was given a callback returns early, and its failure shows when kernels are made. */
#define BUILDS \
  "clBuildProgram\0clCompileProgram\0clLinkProgram\0clCreateKernel\0clCreateKernelsInProgram\0"
#define MOST_DEVICES 64
#define MOST_BYTES (64 << 20)

enum { PROGRAM_DEVICES = 0x1163, BUILD_STATUS = 0x1181, BUILD_LOG = 0x1183, BUILD_ERROR = -2 };
enum { BUILD_FAILURE = -11, COMPILE_FAILURE = -15, LINK_FAILURE = -17, INVALID_OPTIONS = -43 };
enum { NOT_EXECUTABLE = -45 };

typedef int32_t program_info(void *program, u32 name, size_t size, void *value, size_t *size_out);
typedef int32_t build_info(void *program, void *device, u32 name, size_t size, void *value,
                           size_t *size_out);

static bool wants(const struct layer *layer, const struct function *function) {
  if (strcmp(layer->api->name, "opencl")) return false;
  FOR_EACH_STRING(name, BUILDS) {
    if (!strcmp(plan_at(layer->plan, function->name), name)) return true;
  }
  return false;
}

/* The log of the first device that failed, in a new mapping of `size` bytes, or NULL. */
static char *fetch(const struct hook *hook, void *program, size_t *size) {
  program_info *of_program = function_beside(hook, "clGetProgramInfo");
  build_info *of_build = function_beside(hook, "clGetProgramBuildInfo");
  void *devices[MOST_DEVICES];
  size_t listed = 0;
  if (!of_program || !of_build ||
      of_program(program, PROGRAM_DEVICES, sizeof devices, devices, &listed))
    return NULL;
  for (size_t i = 0; i < listed / sizeof *devices && i < MOST_DEVICES; i++) {
    int32_t status = 0;
    of_build(program, devices[i], BUILD_STATUS, sizeof status, &status, NULL);
    if (status != BUILD_ERROR || of_build(program, devices[i], BUILD_LOG, 0, NULL, size) ||
        *size < 2 || *size > MOST_BYTES)
      continue;
    char *log = pages_allocate(++*size);
    if (log) of_build(program, devices[i], BUILD_LOG, *size - 1, log, NULL);
    return log;
  }
  return NULL;
}

__attribute__((noinline)) static void keep_log(const struct hook *hook, void *program) {
  void (*mark)(const char *log) = mark_function("urtrace_build_log");
  struct call guard;
  size_t size = 0;
  own_calls_begin(&guard, hook);
  char *log = mark ? fetch(hook, program, &size) : NULL;
  own_calls_end(&guard);
  if (!log) return;
  mark(log);
  SYS(munmap, log, size);
}

static void done(struct observed *observed) {
  int32_t status = observed->status;
  /* After any other failure, the program may not be one. */
  if (!observed->call->recorded ||
      (status != BUILD_FAILURE && status != COMPILE_FAILURE && status != LINK_FAILURE &&
       status != INVALID_OPTIONS && status != NOT_EXECUTABLE))
    return;
  bool links = observed->hook->function->status == STATUS_POINTED_TO && status != NOT_EXECUTABLE;
  void *program = (void *)(links ? observed->frame->result[0] : word_argument(observed, 0));
  if (program) keep_log(observed->hook, program);
}

OBSERVER(2, build_log) = {.wants = wants, .at = {[OBSERVE_DONE] = done}};
