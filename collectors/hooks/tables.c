#include "hooks/tables.h"

#include <string.h>

#include "hooks/hook.h"
#include "hooks/libc.h"
#include "hooks/release.h"
#include "settings.h"
#include "trace/process.h"

static const struct plan *wrapping_loader;
static const struct layer *hip;
static const struct link_map *adapters[16];

static const struct table *table_at(const struct plan *plan, unsigned index) {
  return (const struct table *)plan_at(plan, plan->tables) + index;
}

static void hook_slots(const struct layer *layer, const struct table *table, void **slots,
                       size_t count) {
  const u16 *functions = plan_at(layer->plan, table->slots);
  for (size_t i = 0; i < least(count, table->count); i++)
    if (slots[i] && functions[i] != NO_FUNCTION)
      slots[i] = hook_by_index(layer, functions[i], slots[i], 0);
}

void tables_loader_opened(const struct layer *layer) {
  if (layer->is_known && layer->plan->flags & PLAN_WRAPS_HANDLES) wrapping_loader = layer->plan;
  if (!strcmp(layer->api->name, "hip")) hip = layer;
}

/* As the loader decides it. Otherwise the adapter's side would only repeat every call. */
static bool loader_wraps_handles(void) {
  const char *forced = application_getenv("UR_ENABLE_LOADER_INTERCEPT");
  unsigned count = 0;
  for (size_t i = 0; i < LENGTH(adapters); i++) count += !!adapters[i];
  FOR_EACH_STRING(yes, "1\0y\0yes\0t\0true\0") {
    if (forced && !strcasecmp(forced, yes)) return true;
  }
  return count > 1;
}

void tables_hook_adapter(const struct layer *layer, unsigned index, void **slots) {
  if (loader_wraps_handles()) hook_slots(layer, table_at(layer->plan, index), slots, SIZE_MAX);
}

static void adapter_opened(const struct plan *plan, const struct object *object) {
  size_t slot = 0;
  while (slot < LENGTH(adapters) && adapters[slot]) slot++;
  const struct layer *layer = layer_get(plan, "ur_adapter", true);
  if (slot == LENGTH(adapters) || !layer || !object_unprotect(object))
    return process_count_loss(LOSS_HOOK);
  adapters[slot] = object->map;
  for (unsigned i = 0; i < plan->table_count; i++) {
    ElfW(Sym) *symbol = object_definition(object, plan_at(plan, table_at(plan, i)->name));
    const struct function *filler = plan_raw_function(plan) + 1 + i;
    if (symbol)
      object_point(object, symbol, hook_for_actions(layer, filler, object_address(object, symbol)));
  }
  object_protect(object);
}

/* A HIP table starts with its size in bytes. It may be shorter or longer than the spec's. */
static int receive_hip_tables(const char *name, u64 version, u64 instance, void **tables,
                              u64 count) {
  (void)version, (void)instance;
  const struct plan *plan = release_newest("hip");
  if (!hip && plan && settings_want_api("hip")) hip = layer_get(plan, "hip", true);
  for (unsigned i = 0; hip && count && *tables && i < hip->plan->table_count; i++) {
    const struct table *table = table_at(hip->plan, i);
    size_t words = *(const size_t *)*tables / sizeof(void *);
    if (words && !strcmp(name, plan_at(hip->plan, table->name)))
      hook_slots(hip, table, (void **)*tables + 1, words - 1);
  }
  return 0;
}

static const char *getenv_naming_bridge(const char *name) {
  return strcmp(name, "ROCPROFILER_REGISTER_LIBRARY") ? application_getenv(name) : bridge_path();
}

void tables_object_opened(const struct object *object) {
  if (wrapping_loader && object_definition(object, "urGetPlatformProcAddrTable") &&
      !object_definition(object, "urLoaderInit"))
    adapter_opened(wrapping_loader, object);
  if (settings.hip_tables && object_definition(object, "rocprofiler_register_library_api_table"))
    object_redirect(object, object_import(object, "getenv"), getenv_naming_bridge);
  if (!strcmp(object->file_name, BRIDGE_NAME))
    object_redirect(object, object_definition(object, "rocprofiler_set_api_table"),
                    receive_hip_tables);
}

void tables_object_closed(const struct link_map *map) {
  for (size_t i = 0; i < LENGTH(adapters); i++)
    if (adapters[i] == map) adapters[i] = NULL;
}
