/* A program may pass a roomy output array and not ask how much of it was filled. The rest is
 * whatever lay in its memory, which must not be recorded, let alone read as handles. */
#include <string.h>

#include "call/capture.h"
#include "call/observer.h"

/* The size, the array and the count are always a function's last three parameters. */
enum { SIZE, ARRAY, COUNT, PARAMETERS };

static unsigned parameter(const struct function *function, unsigned which) {
  return function->location_count - PARAMETERS + which;
}

static bool is_counted(const struct op *op) {
  return op->code == OP_POINTER && !op->stride && op->operands[0].size &&
         !op->operands[0].indirect && op->operands[1].indirect;
}

static bool wants(const struct layer *layer, const struct function *function) {
  const struct plan *plan = layer->plan;
  if (strcmp(layer->api->name, "opencl") || !function->outputs.ops ||
      function->location_count < PARAMETERS || function->status != STATUS_RETURNED)
    return false;
  const struct location *locations = plan_at(plan, function->locations);
  unsigned count = locations[parameter(function, COUNT)].from;
  for (const struct op *op = plan_at(plan, function->outputs.ops); op->code; op++) {
    const struct op *array = op->code == OP_CHOICE ? choose(plan, op, UINT64_MAX) : op;
    if (is_counted(array) && array->operands[1].from % FRAME_INCOMING == count) return true;
  }
  return false;
}

static void *argument(const struct observed *observed, unsigned which) {
  return observed_argument(observed, parameter(observed->hook->function, which));
}

static bool concerns(const struct observed *observed) {
  if (!load_pointer(argument(observed, ARRAY)) || load_pointer(argument(observed, COUNT)))
    return false;
  /* Most answers to a query are one value, or text that ends by itself. */
  const struct plan *plan = observed->hook->layer->plan;
  const struct op *op = plan_at(plan, observed->hook->function->outputs.ops);
  if (op->code != OP_CHOICE || op->operands[0].from >= FRAME_INCOMING) return true;
  op = choose(plan, op, first_operand((const u8 *)observed->frame, op));
  return op->operands[1].indirect && op->stride != 1;
}

enum { WRITTEN, SCRATCH };

static void before(struct observed *observed) {
  observed->scratch[WRITTEN] = UINT64_MAX; /* in case the driver leaves it */
  observed_replace(observed, parameter(observed->hook->function, COUNT),
                   (u64)&observed->scratch[WRITTEN]);
}

/* The outputs are recorded next, up to this size. The caller never sees the frame's copy again. */
static void after(struct observed *observed) {
  if (observed->status) return;
  const struct function *function = observed->hook->function;
  const struct location *locations = plan_at(observed->hook->layer->plan, function->locations);
  unsigned width = locations[parameter(function, SIZE)].size;
  u8 *size = argument(observed, SIZE), *written = (u8 *)&observed->scratch[WRITTEN];
  *(loose64 *)size = least(load_integer(size, width), load_integer(written, width));
}

OBSERVER(95, opencl_counts) = {
    .wants = wants,
    .concerns = concerns,
    .at = {[OBSERVE_BEFORE] = before, [OBSERVE_AFTER] = after},
    .scratch_words = SCRATCH,
};
