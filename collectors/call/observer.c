#include "call/observer.h"

#include "call/record.h"
#include "hooks/release.h"
#include "settings.h"

static const struct observer *observers[16];
static unsigned observer_count, first_word[LENGTH(observers) + 1];
static unsigned acting_at[OBSERVER_STAGES], choosy;

void observers_add(const struct observer *observer) {
  unsigned end = first_word[observer_count] + observer->scratch_words;
  if (observer_count == LENGTH(observers) || end > SCRATCH_WORDS) __builtin_trap();
  for (unsigned stage = 0; stage < OBSERVER_STAGES; stage++)
    if (observer->at[stage]) acting_at[stage] |= 1u << observer_count;
  if (observer->concerns) choosy |= 1u << observer_count;
  observers[observer_count++] = observer;
  first_word[observer_count] = end;
}

u16 observers_wanting(const struct layer *layer, const struct function *function) {
  u16 wanting = 0;
  for (unsigned i = 0; i < observer_count && !layer->is_own; i++)
    wanting |= (u16)(observers[i]->wants(layer, function) << i);
  return wanting;
}

u16 observers_concerned(struct frame *frame) {
  struct observed observed = {.hook = frame->call.hook, .call = &frame->call, .frame = frame};
  unsigned concerned = observed.hook->observers;
  frame->call.has_returned = false;
  for (unsigned left = concerned & choosy; left; left &= left - 1)
    if (!observers[__builtin_ctz(left)]->concerns(&observed)) concerned &= ~(left & -left);
  return (u16)concerned;
}

u16 observers_after(const struct observer *observer) {
  unsigned i = 0;
  while (observers[i] != observer) i++;
  return (u16)(UINT16_MAX << (i + 1));
}

void observers_exit(void) {
  for (unsigned i = 0; i < observer_count; i++)
    if (observers[i]->at_exit) observers[i]->at_exit();
}

static const struct location *location_of(const struct hook *hook, unsigned index) {
  return (const struct location *)plan_at(hook->layer->plan, hook->function->locations) + index;
}

void *observed_argument(const struct observed *observed, unsigned index) {
  const struct location *location = location_of(observed->hook, index);
  u8 *at = (u8 *)observed->frame + location->from;
  if (observed->call->has_returned && location->from < FRAME_INTEGERS) at += FRAME_INCOMING;
  return location->size ? at : load_pointer(at);
}

void observed_replace(struct observed *observed, unsigned index, u64 value) {
  struct call *call = observed->call;
  loose64 *argument = observed_argument(observed, index);
  if (call->replaced_count == LENGTH(call->replaced)) __builtin_trap();
  call->replaced[call->replaced_count].index = index;
  call->replaced[call->replaced_count++].original = *argument;
  *argument = value;
}

static void undo_replacements(struct observed *observed) {
  struct call *call = observed->call;
  call->has_returned = true;
  for (unsigned i = call->replaced_count; i--;)
    *(loose64 *)observed_argument(observed, call->replaced[i].index) = call->replaced[i].original;
}

static void prepare(struct call *call) {
  call->replaced_count = 0;
  call->has_returned = false;
  for (unsigned left = call->observers; left; left &= left - 1) {
    unsigned i = (unsigned)__builtin_ctz(left);
    /* A few words: a call to memset would cost more. */
    for (unsigned word = first_word[i]; word < first_word[i + 1]; word++)
      ((volatile u64 *)call->scratch)[word] = 0;
  }
}

void observers_run(enum observer_stage stage, struct observed *observed) {
  struct call *call = observed->call;
  if (stage == OBSERVE_ARRIVING) prepare(call);
  if (stage == OBSERVE_AFTER) undo_replacements(observed);
  /* An observer may take later ones off the call. */
  for (unsigned left = acting_at[stage]; left &= call->observers;) {
    unsigned i = (unsigned)(stage < OBSERVE_AFTER ? __builtin_ctz(left) : 31 - __builtin_clz(left));
    left &= ~(1u << i);
    observed->scratch = call->scratch + first_word[i];
    observers[i]->at[stage](observed);
  }
}

long observed_skip(void) { return 0; }

void own_calls_begin(struct call *guard, const struct hook *hook) {
  struct lane *lane = guard->lane = lane_acquire();
  if (!lane) return;
  const struct open_call *enclosing = record_enclosing(lane, guard);
  guard->hook = hook;
  record_open(lane, guard, guard, enclosing ? enclosing->depth : 0, true);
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
