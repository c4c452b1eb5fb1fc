#include "faults/original.h"

#include "call/stages.h"
#include "faults/skip.h"

#define FOUR(words, at) words[at], words[at + 1], words[at + 2], words[at + 3]
#define SIXTEEN(words, at) \
  FOUR(words, at), FOUR(words, at + 4), FOUR(words, at + 8), FOUR(words, at + 12)
#ifdef __aarch64__
#define REGISTERS(words) FOUR(words, 0), FOUR(words, 4)
#else
#define REGISTERS(words) FOUR(words, 0), words[4], words[5]
#endif

struct result {
  u64 words[2];
};

READS_FOREIGN static void copy_stack_words(const struct observed *observed, u64 *to,
                                           const u64 *from) {
  const struct hook *hook = observed->hook;
  const struct location *location = plan_at(hook->layer->plan, hook->function->locations);
  for (unsigned i = 0; i < hook->function->location_count; i++, location++)
    if (location->from < FRAME_INTEGERS)
      memcpy((u8 *)to + location->from, (const u8 *)from + location->from, location->size);
}

void arguments_keep(const struct observed *observed) {
  copy_stack_words(observed, observed->frame->incoming, observed->frame->outgoing);
}

/* From here rather than from Python, so that a driver's function is not taken for another call. */
READS_FOREIGN static int32_t forward(const struct function *function, struct frame *frame,
                                     struct result (*target)(u64, ...)) {
  /* OpenCL lets a caller decline the error code. */
  int32_t status = 0;
  loose64 *status_argument = (loose64 *)((u8 *)frame + function->status_from % FRAME_INCOMING);
  u64 programs = *status_argument;
  if (function->status == STATUS_POINTED_TO) *status_argument = (u64)&status;
  double vectors[8];
  for (unsigned i = 0; i < LENGTH(vectors); i++) memcpy(&vectors[i], frame->vectors[i], 8);
  struct result result = target(REGISTERS(frame->integers), FOUR(vectors, 0), FOUR(vectors, 4),
                                SIXTEEN(frame->outgoing, 0), SIXTEEN(frame->outgoing, 16));
  *status_argument = programs;
  memcpy(frame->result, &result, sizeof result);
  return function->status == STATUS_RETURNED ? (int32_t)result.words[0] : status;
}

int32_t original_call(const struct observed *observed, u16 around) {
  void *target = skipped_function(observed);
  if (!target) return -1; /* the handle is not one, and the loader would have crashed on it */
  if (!around) return forward(observed->hook->function, observed->frame, target);
  struct observed inner = *observed;
  struct call *call = observed->call;
  u16 all = call->observers;
  call->observers = around;
  arguments_keep(observed);
  observers_run(OBSERVE_BEFORE, &inner);
  inner.status = forward(observed->hook->function, observed->frame, target);
  observers_run(OBSERVE_AFTER, &inner);
  /* The call is still to be made, as far as the other observers know. */
  copy_stack_words(observed, observed->frame->outgoing, observed->frame->incoming);
  call->has_returned = false;
  call->replaced_count = 0;
  call->observers = all;
  return inner.status;
}
