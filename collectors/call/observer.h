/* Observers add behaviour to chosen functions, such as timing the device. They see the program's
 * own arguments, and what they change in them is undone before the outputs are recorded. No lane is
 * held while they run. Functions that no observer wants pay nothing. */
#pragma once
#include "call/application.h"
#include "call/frame.h"

struct observed {
  const struct hook *hook;
  struct call *call;
  struct frame *frame; /* through XPTI it holds only the arguments and the status */
  u64 *scratch;        /* the observer's own words for this call, zeroed when it arrives */
  void *target;        /* `before` may change it. NULL through XPTI, which cannot. */
  int32_t status;      /* from `after` on, which may change it */
};

enum observer_stage {
  OBSERVE_ARRIVING, /* before the entry is recorded */
  OBSERVE_BEFORE,
  OBSERVE_AFTER, /* in reverse order from here on; it counts toward the call's duration */
  OBSERVE_DONE,  /* after the return is recorded */
  OBSERVER_STAGES,
};

struct observer {
  /* Asked when a function is hooked, even one that the filter leaves out. */
  bool (*wants)(const struct layer *layer, const struct function *function);
  /* If set, asked at each hooked call, so that most can skip the stages. It has no scratch yet. */
  bool (*concerns)(const struct observed *observed);
  void (*at[OBSERVER_STAGES])(struct observed *observed);
  unsigned scratch_words;
};

/* Observers run in the order of their ranks. There is room for sixteen. */
#define OBSERVER(rank, name)                                                                      \
  static const struct observer name;                                                              \
  __attribute__((constructor(200 + rank))) static void add_##name(void) { observers_add(&name); } \
  static const struct observer name

/* The callee may overwrite its stack words, so after the return they are read from the caller's. */
INLINE unsigned location_offset(const struct location *location, bool returned) {
  return location->from + (returned && location->from < FRAME_INTEGERS ? FRAME_INCOMING : 0);
}

void observers_add(const struct observer *observer);
u16 observers_wanting(const struct layer *layer, const struct function *function);
/* A bit for each observer of a later rank. */
u16 observers_after(const struct observer *observer);

/* Where a parameter's value lies. Narrow integers have undefined upper bits. */
INLINE void *observed_argument(const struct observed *observed, unsigned index) {
  const struct hook *hook = observed->hook;
  const struct location *location = plan_at(hook->layer->plan, hook->function->locations);
  u8 *at = (u8 *)observed->frame + location_offset(&location[index], observed->call->has_returned);
  return likely(location[index].size) ? at : load_pointer(at);
}

INLINE u64 word_argument(const struct observed *observed, unsigned index) {
  return *(const loose64 *)observed_argument(observed, index);
}

INLINE void *pointer_argument(const struct observed *observed, unsigned index) {
  return (void *)word_argument(observed, index);
}

INLINE u32 enum_argument(const struct observed *observed, unsigned index) {
  return *(const loose32 *)observed_argument(observed, index);
}

/* Passes the callee another value for a parameter of at most a word. */
void observed_replace(struct observed *observed, unsigned index, u64 value);
/* A target for a call that must not reach the runtime. `after` then sets its status. */
long observed_skip(void);

/* Between these two, the calls that an observer makes to a runtime, and those that the runtime
 * makes beneath them, are not recorded. `guard` must be on the caller's stack. */
void own_calls_begin(struct call *guard, const struct hook *hook);
void own_calls_end(struct call *guard);

/* A function that records its arguments as a hidden call of the `urtrace` spec, or NULL. */
void *mark_function(const char *name);
