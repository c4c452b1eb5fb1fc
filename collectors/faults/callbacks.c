#include "faults/callbacks.h"

#include <signal.h>
#include <stdio.h>
#include <unistd.h>

#include "faults/names.h"
#include "faults/original.h"
#include "faults/plugin.h"
#include "faults/skip.h"
#include "hooks/xpti.h"
#include "settings.h"
#include "trace/format.h"

#define INDEX_BITS 12
#define ARGUMENT_LIMIT 32
/* From `deliver`: the call was replaced. */
#define REPLACED CALLBACK_REPLACE
#define INTERRUPTED 8
#ifdef __aarch64__
#define RECORD_REGISTER 8
#else
#define RECORD_REGISTER 0
#endif

/* As in urtrace/mock/call.py. */
struct delivery {
  int64_t status;
  void *returned;
  const struct call *call; /* the same before and after */
  u64 room;
  void *arguments[ARGUMENT_LIMIT];
  struct observed *observed;
  int64_t runtimes_status; /* as the runtime last gave it */
};

struct scratch {
  u32 stages;
  int32_t status;
  u64 result[2];
  u64 room;       /* of an OpenCL query, which opencl/counts.c lowers to what was written */
  u16 have_acted; /* the observers that ran around the original */
  bool is_made_up;
};

static const struct observer callbacks;
static struct interpreter python;
static bool is_connected, is_used, plugin_is_due;
/* How many callbacks each function has at each stage, by its plan and then its index. The last is
 * of the replacements that name it with no `*`. */
enum { NAMED = 3 };
static u16 counts[PLAN_LIMIT << INDEX_BITS][NAMED + 1];
static u32 ids[FUNCTION_LIMIT];
static __thread bool is_running __attribute__((tls_model("initial-exec")));

bool callbacks_are_used(void) { return is_used; }
bool callbacks_await_plugin(void) { return plugin_is_due; }
bool callbacks_are_running(void) { return is_running; }

static u32 id_of(const struct plan *plan, unsigned index) {
  u32 number = 0;
  while (plans[number] != plan) number++;
  return number << INDEX_BITS | index;
}

static int stages_of(u32 id) {
  return (counts[id][0] > 0) | (counts[id][1] > 0) << 1 | (counts[id][2] > 0) << 2;
}

const void *callbacks_spec(u32 function, u32 *size) {
  const struct plan *plan = plans[function >> INDEX_BITS];
  *size = plan->spec_size;
  return plan_at(plan, plan->spec);
}

void callbacks_connect(const struct interpreter *interpreter) {
  if (interpreter) python = *interpreter;
  __atomic_store_n(&is_connected, interpreter != NULL, __ATOMIC_RELEASE);
  is_used = true;
  skip_prepare();
}

void callbacks_expect_plugin(const char *path) {
  is_used = plugin_is_due = plugin_prepare(path);
  skip_prepare();
}

struct change {
  int stage, amount;
  bool is_named;
  const char *name, *obstacle;
};

/* A `*` leaves these out. */
static bool is_irreplaceable(const struct plan *plan, unsigned index, bool through_xpti) {
  const struct fault_role *role = fault_role(plan, index);
  return role->flags & FAULT_RETURNS_RECORD || (through_xpti && role->dispatch == NO_PARAMETER);
}

static void check_function(const struct plan *plan, unsigned index, void *context) {
  struct change *change = context;
  const char *obstacle = NULL, *name = function_name(plan, index);
  bool through_xpti = xpti_layer && xpti_layer->plan == plan;
  if (change->stage == CALLBACK_REPLACE && !change->is_named &&
      is_irreplaceable(plan, index, through_xpti))
    return;
  if (!settings_want_api(plan_at(plan, plan->api))) obstacle = "--api leaves it out";
  if (!plugin_is_due && !settings_want_function(name)) obstacle = "--filter leaves it out";
  if (change->stage == CALLBACK_REPLACE && fault_role(plan, index)->flags & FAULT_RETURNS_RECORD)
    obstacle = "it returns a struct, which `after` can change";
  if (change->stage == CALLBACK_REPLACE && !obstacle && through_xpti)
    obstacle = skip_obstacle(xpti_layer, plan_function(plan, index));
  if (change->is_named && unreported_obstacle(plan, index))
    obstacle = unreported_obstacle(plan, index);
  if (obstacle) change->name = name, change->obstacle = obstacle;
}

static void count_function(const struct plan *plan, unsigned index, void *context) {
  const struct change *change = context;
  u16 *count = counts[id_of(plan, index)];
  count[change->stage / 2] += (u16)change->amount;
  if (change->stage == CALLBACK_REPLACE && change->is_named) count[NAMED] += (u16)change->amount;
}

const char *callbacks_count(const char *pattern, int stage, int amount) {
  static char problem[PROBLEM_LIMIT];
  struct change change = {stage, amount, !strchr(pattern, '*'), NULL, NULL};
  if (amount > 0 && !names_visit(pattern, check_function, &change, problem)) return problem;
  if (change.obstacle) {
    snprintf(problem, sizeof problem, "%s cannot have this callback: %s", change.name,
             change.obstacle);
    return problem;
  }
  names_visit(pattern, count_function, &change, problem);
  observers_refresh();
  return NULL;
}

void callbacks_refuse_unreported(void) {
  if (!is_used || !xpti_layer || !xpti_layer->is_known) return;
  const struct plan *plan = xpti_layer->plan;
  for (unsigned index = 0; index < plan->function_count; index++) {
    const char *obstacle = unreported_obstacle(plan, index);
    if (!obstacle || !stages_of(id_of(plan, index))) continue;
    char problem[PROBLEM_LIMIT];
    snprintf(problem, sizeof problem, "no callback runs for %s", function_name(plan, index));
    return complain(problem, obstacle);
  }
}

static int deliver(struct delivery *delivery, int stages) {
  struct observed *observed = delivery->observed;
  const struct hook *hook = observed->hook;
  for (unsigned i = 0; i < least(hook->function->location_count, ARGUMENT_LIMIT); i++)
    delivery->arguments[i] = observed_argument(observed, i);
  delivery->call = observed->call;
  is_running = true;
  /* A destructor may make this call while an exception is on its way up. */
  void *error[3];
  bool is_pythons = python.thread_state();
  int state = is_pythons ? python.enter() : 0;
  if (is_pythons) python.take_error(&error[0], &error[1], &error[2]);
  stages = python.deliver(ids[hook->number], stages, delivery);
  if (is_pythons) python.restore_error(error[0], error[1], error[2]), python.leave(state);
  is_running = false;
  if (stages & INTERRUPTED) SYS(kill, getpid(), SIGINT);
  return stages;
}

static u64 room_of(const struct observed *observed) {
  unsigned count = observed->hook->function->location_count;
  return count >= 3 ? word_argument(observed, count - 3) : 0;
}

/* The first time, the later observers see the call now, so that it is still timed. */
void callbacks_call_original(void *given) {
  struct delivery *delivery = given;
  struct observed *observed = delivery->observed;
  struct scratch *own = (void *)observed->scratch;
  u16 later = observed->call->observers & observers_after(&callbacks);
  observed->call->observers &= (u16)~later;
  if (later) delivery->room = own->room = room_of(observed);
  own->have_acted |= later;
  is_running = false;
  delivery->status = delivery->runtimes_status = original_call(observed, later);
  is_running = true;
  memcpy(own->result, observed->frame->result, sizeof own->result);
}

static void load_plugin(void) {
  is_running = true;
  plugin_load();
  is_running = false;
  if (__atomic_exchange_n(&plugin_is_due, false, __ATOMIC_ACQ_REL)) observers_refresh();
}

static void arriving(struct observed *observed) {
  (void)observed;
  if (unlikely(__atomic_load_n(&plugin_is_due, __ATOMIC_ACQUIRE)) && !is_running) load_plugin();
}

static void before(struct observed *observed) {
  const struct hook *hook = observed->hook;
  struct scratch *own = (void *)observed->scratch;
  if (is_running || !__atomic_load_n(&is_connected, __ATOMIC_ACQUIRE)) return;
  int stages = stages_of(ids[hook->number]);
  /* A call that has been chosen to fail does so in place of its replacement too. */
  if (observed->target == observed_skip) stages &= ~CALLBACK_REPLACE;
  if (stages & CALLBACK_REPLACE && !counts[ids[hook->number]][NAMED] &&
      is_irreplaceable(hook->layer->plan, ids[hook->number] % (1 << INDEX_BITS),
                       is_reported(observed)))
    stages &= ~CALLBACK_REPLACE;
  const char *obstacle = stages & CALLBACK_REPLACE ? skip_obstacle(hook->layer, hook->function) : 0;
  if (obstacle) plugin_refuse(plan_at(hook->layer->plan, hook->function->name), obstacle);
  own->stages = stages & CALLBACK_AFTER;
  own->room = room_of(observed);
  if (!(stages & ~CALLBACK_AFTER)) return;
  struct delivery delivery;
  delivery.status = delivery.runtimes_status = 0;
  delivery.returned = own->result;
  delivery.room = own->room;
  delivery.observed = observed;
  own->stages |= (u32)deliver(&delivery, stages & ~CALLBACK_AFTER);
  arguments_keep(observed);
  /* XPTI hands arguments back to the runtime only if one was replaced. */
  if (is_reported(observed) && hook->function->location_count)
    observed_replace(observed, 0, word_argument(observed, 0));
  if (!(own->stages & REPLACED)) return;
  own->status = (int32_t)delivery.status;
  own->is_made_up = delivery.status != delivery.runtimes_status;
  observed->target = observed_skip;
  skip_call(observed);
}

static void after(struct observed *observed) {
  const struct scratch *own = (void *)observed->scratch;
  struct frame *frame = observed->frame;
  observed->call->observers |= own->have_acted;
  if (own->stages & REPLACED) {
    if (observed->hook->function->status != STATUS_RETURNED)
      memcpy(frame->result, own->result, sizeof own->result);
    observed->status = own->status;
  }
  int32_t status = observed->status;
  if (own->stages & CALLBACK_AFTER && __atomic_load_n(&is_connected, __ATOMIC_ACQUIRE)) {
    struct delivery delivery;
    delivery.status = status;
    delivery.room = own->room;
    delivery.returned = frame->result;
    if (fault_role_of(observed->hook)->flags & FAULT_RETURNS_RECORD)
      delivery.returned = (void *)frame->integers[RECORD_REGISTER];
    delivery.observed = observed;
    deliver(&delivery, CALLBACK_AFTER);
    observed->status = (int32_t)delivery.status;
  }
  if (observed->status && (own->is_made_up || observed->status != status)) last_error_set(observed);
}

static bool wants(const struct layer *layer, const struct function *function) {
  static bool told;
  unsigned index = function_index(layer->plan, function);
  if (is_used && !layer->is_known && !told)
    told = true, complain("an unknown release gets no callbacks", layer->api->name);
  if (!is_used || !layer->is_known || !is_outer_layer(layer) ||
      !is_api_function(layer->plan, index))
    return false;
  u32 id = ids[layer->first_number + index] = id_of(layer->plan, index);
  return plugin_is_due || stages_of(id);
}

OBSERVER(20, callbacks) = {
    .wants = wants,
    .at = {arriving, before, after},
    .scratch_words = sizeof(struct scratch) / sizeof(u64),
};
