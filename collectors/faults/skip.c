/* XPTI cannot skip a call, but it can change the arguments. Beneath it, the loader finds the
 * adapter's function through a handle's first word. So a call that must not reach the adapter is
 * given a decoy for that handle, whose table leads nowhere. */
#include "faults/skip.h"

#include "attach/late.h"
#include "hooks/xpti.h"

static long (*const decoy_table[1024])(void) = {[0 ... 1023] = observed_skip};
static const void *const decoy = decoy_table;
static const void *const decoy_list = &decoy;
static bool is_prepared, loader_calls_directly;

void skip_prepare(void) { is_prepared = true; }

/* Without it, a loader that has one adapter calls that one directly. */
const char *skip_intercept_setting(const char *theirs) {
  loader_calls_directly = !is_prepared && !attached_late && (!theirs || strcmp(theirs, "1"));
  return loader_calls_directly ? theirs : "1";
}

const char *skip_obstacle(const struct layer *layer, const struct function *function) {
  if (layer != xpti_layer) return NULL;
  if (fault_role(layer->plan, function_index(layer->plan, function))->dispatch == NO_PARAMETER)
    return "Unified Runtime is inside libsycl, where this call cannot be skipped";
  if (loader_calls_directly)
    return "libsycl has started, and can skip calls only if UR_ENABLE_LOADER_INTERCEPT=1 was set";
  return NULL;
}

const char *unreported_obstacle(const struct plan *plan, unsigned index) {
  const char *name = function_name(plan, index);
  bool is_the_loaders = !strncmp(name, "urLoader", 8) || !strcmp(name, "urDeviceGetSelected");
  return is_the_loaders && xpti_layer && xpti_layer->plan == plan
             ? "Unified Runtime is inside libsycl, which does not report the loader's own calls"
             : NULL;
}

void skip_call(struct observed *observed) {
  if (!is_reported(observed)) return;
  const struct fault_role *role = fault_role_of(observed->hook);
  observed_replace(observed, role->dispatch,
                   (u64)(role->flags & FAULT_DISPATCH_IS_LIST ? &decoy_list : &decoy));
}

void *skipped_function(const struct observed *observed) {
  if (!is_reported(observed)) return observed->hook->target;
  const struct fault_role *role = fault_role_of(observed->hook);
  u64 handle = word_argument(observed, role->dispatch);
  if (role->flags & FAULT_DISPATCH_IS_LIST) handle = application_word(handle);
  u64 table = application_word(handle);
  return table ? (void *)application_word(table + role->slot * sizeof(void *)) : NULL;
}
