#include "hooks/release.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "settings.h"
#include "trace/notes.h"
#include "trace/process.h"

size_t release_names_runtime(const struct plan *plan, const struct object *object) {
  static char path[PATH_LIMIT]; /* libraries load one at a time */
  const char *full_name = realpath(object->map->l_name, path) ? strrchr(path, '/') + 1 : "";
  size_t longest = 0;
  FOR_EACH_STRING(name, plan_at(plan, plan->runtime_names)) {
    size_t length = strlen(name);
    if (!strncmp(full_name, name, length) || !strncmp(object->soname, name, length))
      longest = greatest(longest, length);
  }
  return longest;
}

static bool is_the_loaders(const char *name) {
  return !strncmp(name, "urLoader", strlen("urLoader"));
}

/* A spec that was added from ur_api.h alone has no tables. */
static bool is_required(const struct plan *plan, const struct function *function) {
  if (plan->table_count) return function->flags & FUNCTION_IN_TABLE;
  return !(function->flags & FUNCTION_CALLBACK) && !is_the_loaders(plan_at(plan, function->name));
}

/* No function is unknown to the plan, and none of its own is missing. The loader's own functions
 * do not count: a copy built into libsycl has a different set. */
static bool has_same_functions(const struct plan *plan, struct span names) {
  u8 seen[FUNCTION_LIMIT / 8] = {0};
  const char *end = (const char *)names.start + names.size, *next;
  for (const char *name = (const char *)names.start; name < end; name = next + 1) {
    if (!(next = memchr(name, 0, (size_t)(end - name)))) break;
    if (!plan_claims(plan, name)) continue;
    const struct function *function = plan_find(plan, name);
    size_t index = function ? (size_t)(function - plan_function(plan, 0)) : 0;
    if (function)
      seen[index / 8] |= (u8)(1 << index % 8);
    else if (!strpbrk(name, " :(_") && !is_the_loaders(name))
      return false;
  }
  for (u32 i = 0; i < plan->function_count; i++)
    if (is_required(plan, plan_function(plan, i)) && !(seen[i / 8] >> i % 8 & 1)) return false;
  return true;
}

/* Higher is better, and 0 does not fit. */
static size_t fit(const struct plan *plan, const struct object *object, struct span names,
                  struct span comment) {
  if (plan->flags & PLAN_STABLE) return 1 + release_names_runtime(plan, object);
  const char *marker = plan_at(plan, plan->marker);
  if (*marker && !(comment.size && memmem(comment.start, comment.size, marker, strlen(marker))))
    return 0;
  return has_same_functions(plan, names) ? 1 + strlen(marker) : 0;
}

const struct plan *release_newest(const char *api) {
  for (unsigned i = plan_count; i--;)
    if (!strcmp(plan_at(plans[i], plans[i]->api), api)) return plans[i];
  return NULL;
}

const struct layer *release_identify(const char *api, const struct object *object,
                                     struct span names) {
  struct span file = file_view(AT_FDCWD, object->map->l_name);
  struct span comment = file_section(file, ".comment");
  const struct plan *best = release_newest(api);
  size_t best_fit = 0;
  for (unsigned i = 0; i < plan_count; i++) {
    if (strcmp(plan_at(plans[i], plans[i]->api), api)) continue;
    size_t this_fit = fit(plans[i], object, names, comment);
    if (this_fit && this_fit >= best_fit) best = plans[i], best_fit = this_fit;
  }
  file_unview(file);
  if (!best) return NULL;
  note_library("library", api, object->map->l_name);
  if (!best_fit) note_library("unknown", api, object->map->l_name);
  process_notes_changed();
  return layer_get(best, api, best_fit);
}
