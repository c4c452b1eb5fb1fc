#include "hooks/library.h"

#include <stdlib.h>
#include <string.h>

#include "hooks/hook.h"
#include "hooks/release.h"
#include "hooks/tables.h"
#include "settings.h"
#include "trace/content.h"
#include "trace/process.h"

static bool is_runtime(const struct plan *plan, const struct object *object) {
  FOR_EACH_STRING(name, plan_at(plan, plan->runtime_symbols)) {
    if (object_definition(object, name)) return true;
  }
  return release_names_runtime(plan, object);
}

static const struct library *add_library(const struct layer *layer, const struct object *object) {
  struct api *api = layer->api;
  unsigned slot = 0;
  while (slot < api->library_count && api->libraries[slot].size) slot++;
  if (slot == LENGTH(api->libraries)) return NULL;
  struct span extent = object_extent(object);
  api->libraries[slot] =
      (struct library){(uintptr_t)extent.start, extent.size, is_runtime(layer->plan, object),
                       api->libraries[slot].loads + 1, object->map};
  __atomic_store_n(&api->library_count, greatest(api->library_count, slot + 1), __ATOMIC_RELEASE);
  return &api->libraries[slot];
}

/* The same whenever this library is loaded again, and never an address. */
static u64 first_key(const struct object *object, const struct library *library) {
  struct content names =
      content_identify((struct span){(const u8 *)object->strings, object->strings_size});
  return (*(const loose64 *)names.hash ^ (uintptr_t)library << 24) | 1ull << 63;
}

/* Some of HIP's functions are exported with C++ linkage: _Z24hipExtModuleLaunchKernelP18... */
static const char *function_name(const struct plan *plan, const char *symbol) {
  if (plan_claims(plan, symbol) || plan_find(plan, symbol)) return symbol;
  if (strncmp(symbol, "_Z", 2)) return NULL;
  char *start, name[128] = "";
  size_t length = strtoul(symbol + 2, &start, 10);
  const struct function *function =
      plan_find(plan, strncat(name, start, least(length, sizeof name - 1)));
  return function ? plan_at(plan, function->name) : NULL;
}

static void hook_definitions(const struct layer *layer, const struct object *object) {
  const struct library *library = add_library(layer, object);
  if (!library || !object_unprotect(object)) return process_count_loss(LOSS_HOOK);
  u64 key = first_key(object, library);
  for (size_t i = 1, count = object_symbol_count(object); i < count; i++) {
    ElfW(Sym) *symbol = &object->symbols[i];
    int type = ELF64_ST_TYPE(symbol->st_info);
    if (symbol->st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_GNU_IFUNC)) continue;
    const char *name = function_name(layer->plan, object->strings + symbol->st_name);
    if (!name) continue;
    if (type == STT_FUNC)
      object_point(object, symbol,
                   hook_by_name(layer, name, object_address(object, symbol), key + i));
    else
      process_count_loss(LOSS_HOOK);
  }
  object_protect(object);
}

void library_opened(const struct object *object) {
  for (unsigned i = 0; i < plan_count; i++) {
    const char *api = plan_at(plans[i], plans[i]->api);
    if (plans[i] != release_newest(api) || !settings_want_api(api) ||
        !object_definition(object, plan_at(plans[i], plans[i]->anchor)))
      continue;
    struct span names = {(const u8 *)object->strings, object->strings_size};
    const struct layer *layer = release_identify(api, object, names);
    if (!layer) continue;
    hook_definitions(layer, object);
    tables_loader_opened(layer);
  }
}
