/* A block's kernels were often made before it, and a flight recorder's in calls that it has
 * dropped, so the trace would not have their names. A hidden call asks for each, as the program
 * might have. */
#include "attach/kernel_names.h"

#include <string.h>

#include "attach/late.h"
#include "call/lane.h"
#include "call/observer.h"
#include "settings.h"
#include "sites/cache.h"

#define KERNEL_PARAMETER 1
#define CL_KERNEL_FUNCTION_NAME 0x1190

typedef int32_t get_info(void *kernel, u32 name, size_t size, void *value, size_t *size_out);

static u64 block; /* 0 until the first */
static struct cache named;

void kernel_names_ask_again(void) { block++; }

/* A hidden twin of the hook of clGetKernelInfo in the library that the launch went to. */
static get_info *hidden_query(const struct hook *launch) {
  const struct layer *layer = launch->layer;
  const struct function *function = plan_find(layer->plan, "clGetKernelInfo");
  void *target = function_beside(launch, "clGetKernelInfo");
  if (!function || !target) return NULL;
  void *stub = hook_by_index(layer, function_index(layer->plan, function), target, ~(u64)target);
  struct hook *twin = (struct hook *)hook_of_stub(stub);
  if (!twin) return NULL;
  twin->mode = HOOK_HIDDEN;
  twin->observers = 0;
  return stub;
}

COLD static void ask(const struct hook *launch, void *kernel) {
  char name[2 * KIB];
  size_t size;
  get_info *query = hidden_query(launch);
  if (query) query(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, &size);
}

static void launched(struct observed *observed) {
  if (likely(!block && !settings.last) || observed->status || !observed->call->recorded) return;
  void *kernel = pointer_argument(observed, KERNEL_PARAMETER);
  u64 key = hash_pair((u64)kernel, block);
  /* Any chunk may come to be the oldest. */
  const struct writer *writer = &observed->call->lane->writer;
  if (settings.last) key = hash_pair(key ^ writer->lane, writer->first);
  if (cache_get(&named, key)) return;
  cache_put(&named, key, 1);
  ask(observed->hook, kernel);
}

/* With no device timing, the launcher's promise is that a launch costs what any call does. */
static bool wants(const struct layer *layer, const struct function *function) {
  const char *name = plan_at(layer->plan, function->name);
  return (attached_late || settings.last || !settings.no_device_timing) && layer->is_known &&
         (!strcmp(name, "clEnqueueNDRangeKernel") || !strcmp(name, "clEnqueueTask")) &&
         layer->modes[function_index(layer->plan, function)] == HOOK_RECORDED;
}

OBSERVER(91, kernel_names) = {.wants = wants, .at = {[OBSERVE_DONE] = launched}};
