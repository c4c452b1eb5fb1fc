/* Runs a call's observers. It is inline, so that a stage in which none acts costs one test. */
#pragma once
#include "call/observer.h"

#define OBSERVER_LIMIT 16

/* A mask has a bit for each observer. */
extern struct observers {
  unsigned count, choosy, acting_at[OBSERVER_STAGES];
  unsigned first_word[OBSERVER_LIMIT + 1];
  const struct observer *each[OBSERVER_LIMIT];
} observers HIDDEN;

INLINE u16 observers_concerned(const struct observed *observed) {
  unsigned concerned = observed->hook->observers;
  observed->call->has_returned = false;
  for (unsigned left = concerned & observers.choosy; left; left &= left - 1)
    if (!observers.each[__builtin_ctz(left)]->concerns(observed)) concerned &= ~(left & -left);
  return (u16)concerned;
}

INLINE void observers_prepare(struct call *call) {
  call->replaced_count = 0;
  call->has_returned = false;
  for (unsigned left = call->observers; left; left &= left - 1) {
    const unsigned *first = &observers.first_word[__builtin_ctz(left)];
    /* A few words: a call to memset would cost more. */
    for (size_t word = first[0], end = first[1]; word < end; word++)
      ((volatile u64 *)call->scratch)[word] = 0;
  }
}

/* Leaves out the scratch of other observers, which is most of a call. */
INLINE struct call *observers_copy(struct call *to, const struct call *call) {
  __builtin_memcpy(to, call, offsetof(struct call, scratch));
  for (unsigned left = call->observers; left; left &= left - 1) {
    const unsigned *first = &observers.first_word[__builtin_ctz(left)];
    for (size_t word = first[0], end = first[1]; word < end; word++)
      ((volatile u64 *)to->scratch)[word] = call->scratch[word];
  }
  return to;
}

INLINE void observers_undo(struct observed *observed) {
  struct call *call = observed->call;
  call->has_returned = true;
  for (unsigned i = call->replaced_count; i--;)
    *(loose64 *)observed_argument(observed, call->replaced[i].index) = call->replaced[i].original;
}

INLINE bool observers_act(enum observer_stage stage, const struct call *call) {
  return observers.acting_at[stage] & call->observers;
}

INLINE void observers_run(enum observer_stage stage, struct observed *observed) {
  struct call *call = observed->call;
  if (stage == OBSERVE_AFTER) observers_undo(observed);
  /* An observer may take later ones off the call. */
  for (unsigned left = observers.acting_at[stage]; left &= call->observers;) {
    unsigned i = (unsigned)(stage < OBSERVE_AFTER ? __builtin_ctz(left) : 31 - __builtin_clz(left));
    left &= ~(1u << i);
    observed->scratch = call->scratch + observers.first_word[i];
    observers.each[i]->at[stage](observed);
  }
}
