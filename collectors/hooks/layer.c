#include "hooks/layer.h"

#include <string.h>

#include "settings.h"
#include "trace/notes.h"
#include "trace/process.h"

static struct layer layers[2 * PLAN_LIMIT];
static struct api apis[LENGTH(layers)];
static unsigned layer_count, next_number = 1;
static u8 modes[FUNCTION_LIMIT];

static unsigned take_numbers(unsigned count) {
  unsigned first = __atomic_fetch_add(&next_number, count, __ATOMIC_RELAXED);
  return first + count <= FUNCTION_LIMIT ? first : 0;
}

static void choose_modes(const struct layer *layer) {
  const struct plan *plan = layer->plan;
  u64 used = 0;
  for (u32 i = 0; i < plan->function_count; i++) {
    const struct function *function = plan_function(plan, i);
    if (layer->is_own) {
      layer->modes[i] = HOOK_HIDDEN;
    } else if (settings_want_function(plan_at(plan, function->name))) {
      layer->modes[i] = HOOK_RECORDED;
      used |= function->uses;
    }
  }
  for (u32 i = 0; i < plan->function_count; i++) {
    const struct function *function = plan_function(plan, i);
    if (layer->modes[i]) continue;
    if (function->creates & used)
      layer->modes[i] = HOOK_HIDDEN;
    else if (function->inputs.actions || function->outputs.actions ||
             function->flags & FUNCTION_CALLBACK)
      layer->modes[i] = HOOK_FORWARDED;
  }
}

static struct api *api_named(const char *name) {
  struct api *api = apis;
  while (api->name && strcmp(api->name, name)) api++;
  api->name = name;
  return api;
}

static const struct layer *find_or_add(const struct plan *plan, const char *api, bool is_known) {
  for (struct layer *layer = layers; layer < layers + layer_count; layer++)
    if (layer->plan == plan && layer->is_known == is_known && !strcmp(layer->api->name, api))
      return layer;
  unsigned first = is_known ? take_numbers(plan->function_count) : 0;
  struct span spec = {plan_at(plan, plan->spec), plan->spec_size};
  if (layer_count == LENGTH(layers) || (is_known && (!first || !note_spec(first, api, spec))))
    return process_count_loss(LOSS_HOOK), NULL;
  struct layer *layer = &layers[layer_count++];
  *layer =
      (struct layer){plan, api_named(api), is_known, !strcmp(api, "urtrace"), first, modes + first};
  if (is_known) choose_modes(layer);
  process_notes_changed();
  return layer;
}

const struct layer *layer_get(const struct plan *plan, const char *api, bool is_known) {
  u64 mask = process_lock(&process->layers_lock);
  const struct layer *layer = find_or_add(plan, api, is_known);
  process_unlock(&process->layers_lock, mask);
  return layer;
}

unsigned layer_add_raw(const struct layer *layer, const char *name) {
  unsigned number = take_numbers(1);
  bool returns_status = plan_raw_function(layer->plan)->status == STATUS_RETURNED;
  if (!number || !note("raw=%u %s %d %s", number, layer->api->name, returns_status, name)) return 0;
  process_notes_changed();
  return number;
}

void layers_forget_library(uintptr_t inside) {
  for (struct api *api = apis; api->name; api++)
    for (unsigned i = 0; i < api->library_count; i++)
      if (inside - api->libraries[i].start < api->libraries[i].size) api->libraries[i].size = 0;
}
