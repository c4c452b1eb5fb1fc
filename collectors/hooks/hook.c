#include "hooks/hook.h"

#include "call/observer.h"
#include "settings.h"
#include "trace/process.h"

struct hook hooks[HOOK_COUNT];
static u64 keys[HOOK_COUNT];
static unsigned hook_count = 1; /* 0 marks a free bucket */
static u16 buckets[2 * HOOK_COUNT];

static void *stub_of(unsigned index) { return (void *)(hook_stubs + index * STUB_SIZE); }

const struct hook *hook_of_stub(const void *address) {
  uintptr_t offset = (uintptr_t)address - (uintptr_t)hook_stubs;
  return offset < HOOK_COUNT * STUB_SIZE ? &hooks[offset / STUB_SIZE] : NULL;
}

static u16 add(struct hook hook, u64 key, const char *raw_name) {
  if (__atomic_load_n(&hook_count, __ATOMIC_RELAXED) >= HOOK_COUNT) return 0;
  if (raw_name && !(hook.number = (u16)layer_add_raw(hook.layer, raw_name))) return 0;
  unsigned index = __atomic_fetch_add(&hook_count, 1, __ATOMIC_RELAXED);
  if (index >= HOOK_COUNT) return 0;
  /* What is looked up may be a provisional extension, whose signature changes between drivers. */
  hook.stack_words = key == (u64)hook.target ? ANY_SIGNATURE : hook.function->stack_words;
  hook.is_plain = hook.stack_words != ANY_SIGNATURE && hook.function->status == STATUS_RETURNED &&
                  !hook.function->inputs.actions && !hook.function->outputs.actions;
  hooks[index] = hook;
  keys[index] = key;
  return (u16)index;
}

/* Lock-free, as callbacks and entry points are hooked from any thread, in mid-call. */
static void *find_or_add(struct hook wanted, u64 key, const char *raw_name) {
  if (hook_of_stub(wanted.target)) return wanted.target;
  wanted.observers = observers_wanting(wanted.layer, wanted.function);
  if (!wanted.mode && !wanted.observers) return wanted.target;
  if (!wanted.mode) wanted.mode = HOOK_FORWARDED;
  if (!key) key = (u64)wanted.target;
  u16 added = 0;
  for (u64 at = key * 0x9e3779b97f4a7c15 >> 40;; at++) {
    u16 *bucket = &buckets[at % LENGTH(buckets)], index = __atomic_load_n(bucket, __ATOMIC_ACQUIRE);
    if (!index) {
      if (!added && !(added = add(wanted, key, raw_name)))
        return process_count_loss(LOSS_HOOK), wanted.target;
      if (__atomic_compare_exchange_n(bucket, &index, added, false, __ATOMIC_RELEASE,
                                      __ATOMIC_ACQUIRE))
        return stub_of(added);
    }
    struct hook *hook = &hooks[index];
    if (keys[index] == key && hook->function == wanted.function && hook->layer == wanted.layer) {
      if (hook->target != wanted.target) hook->target = wanted.target;
      return stub_of(index);
    }
  }
}

void *hook_by_index(const struct layer *layer, unsigned index, void *target, u64 key) {
  struct hook hook = {target,
                      plan_function(layer->plan, index),
                      layer,
                      (u16)(layer->first_number + index),
                      layer->modes[index],
                      0,
                      0,
                      false};
  return find_or_add(hook, key, NULL);
}

void *hook_by_name(const struct layer *layer, const char *name, void *target, u64 key) {
  const struct function *function = layer->is_known ? plan_find(layer->plan, name) : NULL;
  if (function)
    return hook_by_index(layer, (unsigned)(function - plan_function(layer->plan, 0)), target, key);
  u8 mode = settings_want_function(name) ? HOOK_RECORDED : HOOK_NONE;
  return find_or_add(
      (struct hook){target, plan_raw_function(layer->plan), layer, 0, mode, 0, 0, false}, key,
      name);
}

void *hook_looked_up(const struct layer *layer, const char *name, void *target) {
  unsigned count = (unsigned)least(__atomic_load_n(&hook_count, __ATOMIC_RELAXED), HOOK_COUNT);
  for (unsigned i = 1; i < count; i++)
    if (hooks[i].target == target && hooks[i].layer == layer && keys[i] != (u64)target && keys[i])
      return stub_of(i);
  return hook_by_name(layer, name, target, 0);
}

void *hook_for_actions(const struct layer *layer, const struct function *function, void *target) {
  return find_or_add((struct hook){target, function, layer, 0, HOOK_FORWARDED, 0, 0, false}, 0,
                     NULL);
}
