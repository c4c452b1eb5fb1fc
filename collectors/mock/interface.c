#include "mock/interface.h"

#include <dlfcn.h>
#include <string.h>

#include "mock/device.h"
#include "mock/thread.h"

static u64 counted_since;

const char *urtrace_mock_configure(const char *setting) {
  model_lock();
  const char *problem = platforms_configure(setting);
  model_unlock();
  return problem;
}

void urtrace_mock_advance(u64 nanoseconds) {
  model_lock();
  time_skipped += nanoseconds;
  model_changed();
  model_unlock();
}

void urtrace_mock_reset(void) {
  model_lock();
  u64 now = host_time(), idle = now;
  for (unsigned i = 0; i < device_count; i++)
    idle = greatest(idle, device_by_ordinal(i)->as_device->busy_until);
  counted_since = objects_made;
  thread = (struct thread){0};
  model_unlock();
  urtrace_mock_advance(idle - now);
}

const char *urtrace_mock_count(unsigned kind, u64 *count) {
  static u64 counts[KIND_COUNT];
  if (kind >= KIND_COUNT) return NULL;
  model_lock();
  if (!kind) objects_count(counted_since, memset(counts, 0, sizeof counts));
  *count = counts[kind];
  model_unlock();
  return kind_names[kind];
}

void *urtrace_mock_hip_function(const char *name_of_release, const char *name) {
  const struct release *release = releases;
  while (release->front != FRONT_HIP || strcmp(release->name, name_of_release)) release++;
  return release_function(release, name);
}

void *urtrace_mock_opencl_function(const char *name) {
  return release_function(release_newest(FRONT_OPENCL), name);
}

/* Tables grow with each release, and an older loader has room only for what it exports. */
int32_t urtrace_mock_fill_level_zero_table(const char *name, void **slots, const void *caller) {
  Dl_info info;
  void *loader = dladdr(caller, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD) : NULL;
  if (!loader || !slots) return -1;
  const struct table *table = tables;
  while (strcmp(table->name, name)) table++;
  for (size_t i = 0; table->slots[i] && dlsym(loader, table->slots[i]); i++)
    slots[i] = release_function(release_newest(FRONT_LEVEL_ZERO), table->slots[i]);
  return dlclose(loader);
}

__attribute__((constructor)) static void fill_opencl_table(void) {
  static void *slots[256];
  const struct table *table = tables;
  while (strcmp(table->name, "cl_icd_dispatch")) table++;
  for (size_t i = 0; table->slots[i]; i++) slots[i] = urtrace_mock_opencl_function(table->slots[i]);
  dispatch_tables[FRONT_OPENCL] = slots;
}
