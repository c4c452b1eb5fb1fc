#include "device/runtime.h"

#include <string.h>

#include "hooks/libc.h"
#include "hooks/library.h"

#define EVENT_FUNCTIONS 5

static const char *const names[] = {
    [DEVICE_OPENCL] =
        "clGetEventInfo\0clGetEventProfilingInfo\0clWaitForEvents\0clRetainEvent\0"
        "clReleaseEvent\0clSetEventCallback\0",
    [DEVICE_UR] =
        "urEventGetInfo\0urEventGetProfilingInfo\0urEventWait\0urEventRetain\0urEventRelease\0",
    [DEVICE_HIP] =
        "hipGetDevice\0hipEventCreate\0hipEventRecord\0hipEventQuery\0hipEventElapsedTime\0"
        "hipPeekAtLastError\0hipGetLastError\0hipStreamIsCapturing\0"
        "hipThreadExchangeStreamCaptureMode\0",
};

static struct runtime runtimes[256];
static unsigned runtime_count;

bool runtime_is_loaded(const struct runtime *runtime) {
  const struct library *library = runtime->library;
  return !library || (library->size && library->loads == runtime->loads);
}

static bool look_up(struct runtime *runtime) {
  void **function = runtime->functions;
  FOR_EACH_STRING(name, names[runtime->dialect->api]) {
    if (!(*function++ = function_in(runtime->library, name))) return false;
  }
  return true;
}

static bool read_table(struct runtime *runtime) {
  void *const *slots = (void *const *)runtime->origin + runtime->dialect->event_table;
  if (!application_can_read(slots, EVENT_FUNCTIONS * sizeof *slots)) return false;
  memcpy(runtime->functions, slots, EVENT_FUNCTIONS * sizeof *slots);
  return runtime->event_info && runtime->profiling_info && runtime->retain && runtime->release;
}

static const struct runtime *find_or_add(const struct hook *hook, const struct library *library,
                                         const void *table) {
  const void *origin = table ? table : library;
  unsigned count = __atomic_load_n(&runtime_count, __ATOMIC_RELAXED);
  if (count >= LENGTH(runtimes) || !origin) return NULL;
  for (struct runtime *known = runtimes + count; known-- > runtimes;)
    if (__atomic_load_n(&known->origin, __ATOMIC_ACQUIRE) == origin && runtime_is_loaded(known))
      return known;
  struct runtime found = {hook, dialect_of(hook->layer), origin, library, 0, {{0}}};
  if (library) found.loads = library->loads;
  if (!(table ? read_table(&found) : look_up(&found))) return NULL;
  unsigned slot = __atomic_fetch_add(&runtime_count, 1, __ATOMIC_RELAXED);
  if (slot >= LENGTH(runtimes)) return NULL;
  found.origin = NULL;
  runtimes[slot] = found;
  __atomic_store_n(&runtimes[slot].origin, origin, __ATOMIC_RELEASE);
  return &runtimes[slot];
}

/* A leak checker that saw an event made must see it released, so it cannot be bypassed. */
static bool loader_checks_leaks(void) {
  const char *layers = application_getenv("UR_ENABLE_LAYERS");
  return layers && (strstr(layers, "LEAK_CHECKING") || strstr(layers, "FULL_VALIDATION"));
}

READS_FOREIGN const struct runtime *runtime_for(const struct hook *hook, const void *handle) {
  const struct layer *layer = hook->layer;
  const struct library *library = library_at(layer->api, (uintptr_t)hook->target);
  /* A handle's own table leads past the loader's layers, so no other tracer sees these calls. */
  if (dialect_of(layer)->api == DEVICE_UR && !(layer->plan->flags & PLAN_WRAPS_HANDLES) &&
      !(library && loader_checks_leaks())) {
    const void *table = (const void *)application_word((u64)handle);
    return table ? find_or_add(hook, library, table) : NULL;
  }
  const struct runtime *runtime = find_or_add(hook, library, NULL);
  /* An extension's function lies in the driver, which need not export the core ones. */
  for (unsigned i = 0; !runtime && i < layer->api->library_count; i++)
    if (layer->api->libraries[i].size) runtime = find_or_add(hook, &layer->api->libraries[i], NULL);
  return runtime;
}
