#include "faults/inject.h"

#include <errno.h>
#include <stdio.h>
#include <time.h>

#include "faults/callbacks.h"
#include "faults/memory_cap.h"
#include "faults/rules.h"
#include "faults/skip.h"
#include "hooks/xpti.h"
#include "settings.h"
#include "sites/cache.h"
#include "sites/native.h"
#include "sites/python.h"
#include "trace/process.h"

/* As in urtrace/analysis/injected.py. */
enum fault { FAULT_NONE, FAULT_DELAY, FAULT_ERROR, FAULT_MEMORY };

/* A set is never freed, as another thread's call may still be reading it. */
static struct faults {
  struct rules rules;
  u64 *counts;                  /* zeroed in a forked child */
  u32 rules_of[FUNCTION_LIMIT]; /* a bit for each, by the function's number */
} *faults;
static bool follows_memory;
static void (*mark_fault)(u8 fault);

struct scratch {
  u64 reserved; /* memory_cap.c's */
  u64 delay_ns;
  int32_t status;
  u32 fault;
};

static u64 site_key(const struct observed *observed) {
  return hash_pair(native_key(native_site(observed)), python_key(python_site()));
}

static bool is_due(struct faults *set, unsigned index, const struct observed *observed) {
  const struct rule *rule = &set->rules.rules[index];
  if (rule->site && (set->counts[index] || rule->site != site_key(observed))) return false;
  u64 count = __atomic_add_fetch(&set->counts[index], 1, __ATOMIC_RELAXED);
  u64 random = hash_pair(hash_pair(set->rules.seed, count), hash_pair(index, count));
  return count >= rule->first && count <= rule->last &&
         (double)(random >> 11) < rule->chance * 0x1p53;
}

static void choose(struct faults *set, const struct observed *observed, struct scratch *own) {
  const struct hook *hook = observed->hook;
  for (u32 left = set->rules_of[hook->number]; left; left &= left - 1) {
    unsigned index = (unsigned)__builtin_ctz(left);
    const struct rule *rule = &set->rules.rules[index];
    if (!is_due(set, index, observed)) continue;
    own->delay_ns += rule->delay_ns;
    if (*rule->error && own->fault != FAULT_ERROR)
      rule_applies(rule, hook->layer->plan, function_index(hook->layer->plan, hook->function),
                   &own->status);
    own->fault = (u32)greatest(own->fault, *rule->error ? FAULT_ERROR : FAULT_DELAY);
  }
  const struct fault_role *role = fault_role_of(hook);
  if (own->fault == FAULT_ERROR || role->effect != MEMORY_ALLOCATES || !set->rules.caps_memory ||
      skip_obstacle(hook->layer, hook->function) || memory_reserve(observed, set->rules.memory))
    return;
  own->fault = FAULT_MEMORY;
  own->status = hook->function->status == STATUS_NONE ? 0 : role->out_of_memory;
}

static void arriving(struct observed *observed) {
  struct scratch *own = (void *)observed->scratch;
  struct faults *set = __atomic_load_n(&faults, __ATOMIC_ACQUIRE);
  if (set && !callbacks_are_running()) choose(set, observed, own);
  if (own->fault && mark_fault && observed->hook->mode == HOOK_RECORDED &&
      !(process->header && process->header->paused))
    mark_fault((u8)own->fault);
  if (own->fault >= FAULT_ERROR) observed->target = observed_skip;
}

static void before(struct observed *observed) {
  const struct scratch *own = (void *)observed->scratch;
  struct timespec left = {(time_t)(own->delay_ns / 1000000000), (long)(own->delay_ns % 1000000000)};
  while (own->delay_ns && SYS(nanosleep, &left, &left) == -EINTR) continue;
  if (own->fault < FAULT_ERROR && follows_memory &&
      fault_role_of(observed->hook)->effect > MEMORY_ALLOCATES)
    memory_follow(observed);
  if (own->fault >= FAULT_ERROR) skip_call(observed);
}

READS_FOREIGN static void after(struct observed *observed) {
  const struct scratch *own = (void *)observed->scratch;
  const struct fault_role *role = fault_role_of(observed->hook);
  if (own->fault < FAULT_ERROR) return last_error_answer(observed);
  observed->status = own->status;
  last_error_set(observed);
  void *output = role->zeroed == NO_PARAMETER ? NULL : pointer_argument(observed, role->zeroed);
  if (application_can_read(output, role->zeroed_size)) memset(output, 0, role->zeroed_size);
}

/* By now a callback has had its say on the result. */
static void done(struct observed *observed) {
  if (*observed->scratch) memory_allocated(observed);
}

static void refuse_once(const char *obstacle, const char *subject) {
  static const char *told;
  char problem[PROBLEM_LIMIT];
  snprintf(problem, sizeof problem, "no fault is injected into %s", subject);
  if (told != subject) complain(problem, obstacle);
  told = subject;
}

static u32 rules_for(const struct rules *rules, const struct layer *layer, unsigned index) {
  u32 found = 0;
  int32_t status;
  for (unsigned i = 0; i < rules->count; i++) {
    const struct rule *rule = &rules->rules[i];
    const char *name = function_name(layer->plan, index), *obstacle = NULL;
    if (rule_applies(rule, layer->plan, index, &status)) {
      if (*rule->error) obstacle = skip_obstacle(layer, plan_function(layer->plan, index));
      found |= (u32)!obstacle << i;
    } else if (!strcmp(rule->functions, name)) {
      obstacle = "the runtime's release does not have that error";
    }
    if (obstacle) refuse_once(obstacle, name);
  }
  return found;
}

static bool wants(const struct layer *layer, const struct function *function) {
  struct faults *set = __atomic_load_n(&faults, __ATOMIC_ACQUIRE);
  unsigned index = function_index(layer->plan, function);
  if (set && !layer->is_known && (set->rules.count || set->rules.caps_memory))
    refuse_once("its release is unknown; see `urtrace spec add`", layer->api->name);
  if (!layer->is_known || !is_outer_layer(layer) || !is_api_function(layer->plan, index))
    return false;
  bool callbacks_need_it = callbacks_await_plugin() || /* it may inject into this very call */
                           (callbacks_are_used() && last_error_is_asked_by(layer->plan, index));
  if (!set) return callbacks_need_it;
  if (!mark_fault) mark_fault = mark_function("urtrace_fault");
  u32 rules = set->rules_of[layer->first_number + index] = rules_for(&set->rules, layer, index);
  return rules || callbacks_need_it || last_error_is_asked_by(layer->plan, index) ||
         (follows_memory && fault_role(layer->plan, index)->effect);
}

void inject_refuse_unreported(void) {
  struct faults *set = __atomic_load_n(&faults, __ATOMIC_ACQUIRE);
  if (!set || !xpti_layer || !xpti_layer->is_known) return;
  const struct plan *plan = xpti_layer->plan;
  int32_t status;
  for (unsigned i = 0; i < set->rules.count; i++)
    for (unsigned index = 0; index < plan->function_count; index++) {
      const char *obstacle = unreported_obstacle(plan, index);
      if (!obstacle || !rule_applies(&set->rules.rules[i], plan, index, &status)) continue;
      refuse_once(obstacle, function_name(plan, index));
      break; /* one line is enough for a `*` */
    }
}

const char *inject_set(const char *text) {
  static char problem[PROBLEM_LIMIT];
  struct faults *set = pages_allocate(sizeof *set);
  if (!set || !(set->counts = process_allocate(RULE_LIMIT * sizeof(u64)))) return "out of memory";
  if (!rules_read(text, &set->rules, problem)) return problem;
  for (unsigned i = 0; i < set->rules.count; i++) settings.stacks |= !!set->rules.rules[i].site;
  follows_memory |= set->rules.caps_memory;
  skip_prepare();
  __atomic_store_n(&faults, set, __ATOMIC_RELEASE);
  observers_refresh();
  inject_refuse_unreported();
  return NULL;
}

/* Last, so that its mark is the record just before the call's. The others see `target` changed. */
OBSERVER(96, injection) = {
    .wants = wants,
    .at = {arriving, before, after, done},
    .scratch_words = sizeof(struct scratch) / sizeof(u64),
};
