#include <string.h>

#include "gathered.h"
#include "opencl/queries.h"

static bool is_lookup(const struct function *function) { return function->outputs.actions; }

static bool wants(const struct layer *layer, const struct function *function) {
  return !strcmp(layer->api->name, "opencl") &&
         (is_lookup(function) || !strcmp(plan_at(layer->plan, function->name), "clGetProgramInfo"));
}

static void after(struct observed *observed) {
  if (!is_lookup(observed->hook->function)) binaries_gather(observed);
}

static void done(struct observed *observed) {
  if (is_lookup(observed->hook->function)) drafts_record_raw(observed);
}

/* Its rank makes it the last before the return is recorded. */
OBSERVER(0, opencl_queries) = {
    .wants = wants,
    .at = {[OBSERVE_AFTER] = after, [OBSERVE_DONE] = done},
    .scratch_words = GATHERED_WORDS,
};
