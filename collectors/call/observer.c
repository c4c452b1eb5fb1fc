#include "call/observer.h"

#include "call/record.h"
#include "call/stages.h"
#include "hooks/release.h"

struct observers observers;

void observers_add(const struct observer *observer) {
  unsigned i = observers.count++, end = observers.first_word[i] + observer->scratch_words;
  if (i == OBSERVER_LIMIT || end > SCRATCH_WORDS) __builtin_trap();
  for (unsigned stage = 0; stage < OBSERVER_STAGES; stage++)
    if (observer->at[stage]) observers.acting_at[stage] |= 1u << i;
  if (observer->concerns) observers.choosy |= 1u << i;
  observers.each[i] = observer;
  observers.first_word[i + 1] = end;
}

u16 observers_wanting(const struct layer *layer, const struct function *function) {
  u16 wanting = 0;
  for (unsigned i = 0; i < observers.count && !layer->is_own; i++)
    wanting |= (u16)(observers.each[i]->wants(layer, function) << i);
  return wanting;
}

u16 observers_after(const struct observer *observer) {
  unsigned i = 0;
  while (observers.each[i] != observer) i++;
  return (u16)(UINT16_MAX << (i + 1));
}

void observed_replace(struct observed *observed, unsigned index, u64 value) {
  struct call *call = observed->call;
  loose64 *argument = observed_argument(observed, index);
  if (call->replaced_count == LENGTH(call->replaced)) __builtin_trap();
  call->replaced[call->replaced_count].index = index;
  call->replaced[call->replaced_count++].original = *argument;
  *argument = value;
}

long observed_skip(void) { return 0; }

void own_calls_begin(struct call *guard, const struct hook *hook) {
  struct lane *lane = guard->lane = lane_acquire();
  if (!lane) return;
  const struct open_call *enclosing = record_enclosing(lane, guard);
  guard->hook = hook;
  record_open(lane, lane->open_count, guard, guard, enclosing ? enclosing->depth : 0, true);
  lane_release(lane);
}

void own_calls_end(struct call *guard) {
  struct lane *lane = guard->lane ? lane_acquire() : NULL;
  if (!lane) return;
  record_close(lane, guard);
  lane_release(lane);
}

void *mark_function(const char *name) {
  const struct plan *plan = release_newest("urtrace");
  const struct layer *layer = plan ? layer_get(plan, "urtrace", true) : NULL;
  void *stub = layer ? hook_by_name(layer, name, observed_skip, 0) : NULL;
  return hook_of_stub(stub) ? stub : NULL;
}
