/* Before its revision 0.9.5, cl_khr_command_buffer gave most commands no `properties` parameter.
 * By the spec, every later argument of such a driver would be shown under the wrong name. */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "opencl/queries.h"
#include "settings.h"

#define CHANGED "clCommand"
#define UNCHANGED "clCommandNDRangeKernelKHR"
/* PoCL 3.1 to 6.0. */
#define DRIVERS "libpocl.so.2.10.\0libpocl.so.2.11.\0libpocl.so.2.12.\0libpocl.so.2.13.\0"

__attribute__((noinline)) static bool is_in_early_driver(const void *function) {
  Dl_info info;
  char path[PATH_LIMIT];
  if (!dladdr(function, &info) || !realpath(info.dli_fname, path)) return false;
  FOR_EACH_STRING(driver, DRIVERS) {
    if (!strncmp(strrchr(path, '/') + 1, driver, strlen(driver))) return true;
  }
  return false;
}

void drafts_record_raw(struct observed *observed) {
  const struct hook *hook = hook_of_stub((void *)observed->frame->result[0]);
  const char *name = hook ? plan_at(hook->layer->plan, hook->function->name) : "";
  if (strncmp(name, CHANGED, strlen(CHANGED)) || !strcmp(name, UNCHANGED) ||
      !is_in_early_driver(hook->target))
    return;
  const struct layer *raw = layer_get(hook->layer->plan, hook->layer->api->name, false);
  if (raw) observed->frame->result[0] = (u64)hook_by_name(raw, name, hook->target, 0);
}
