/* What the trampoline calls, before and after the target. */
#include "call/record.h"
#include "hooks/library.h"

typedef u64 word_pair __attribute__((vector_size(16), aligned(8), may_alias));

/* An ICD loader calls the driver, and a shim the loader, for what the application called once. */
INLINE bool is_passed_on(const struct hook *hook, uintptr_t caller,
                         const struct open_call *enclosing) {
  if (hook->function->flags & FUNCTION_CALLBACK) return false;
  bool inside_api = enclosing && enclosing->hook->layer->api == hook->layer->api &&
                    !(enclosing->hook->function->flags & FUNCTION_CALLBACK);
  if (caller == (uintptr_t)trampoline_return) return inside_api; /* a tail call */
  const struct library *library = library_at(hook->layer->api, caller);
  return library && (library->is_runtime || inside_api);
}

/* The caller's words may end at the top of its stack, with nothing mapped above. */
READS_FOREIGN INLINE void forward_stack_words(const struct lane *lane, struct frame *frame) {
  const u8 *last = (const u8 *)(frame + 1) - 1;
  if (likely(stack_holds(&lane->stack, last) ||
             (uintptr_t)last / GRAIN == (uintptr_t)&frame->return_address / GRAIN) ||
      memory_probe(last, 1)) {
#pragma GCC unroll 16
    for (size_t i = 0; i < LENGTH(frame->outgoing); i += 2)
      *(word_pair *)&frame->outgoing[i] = *(volatile word_pair *)&frame->incoming[i];
    return;
  }
  for (size_t i = 0; (uintptr_t)&frame->incoming[i] % GRAIN; i++)
    frame->outgoing[i] = ((volatile u64 *)frame->incoming)[i];
}

INLINE loose64 *status_argument(struct frame *frame) {
  unsigned from = frame->call.hook->function->status_from;
  return (loose64 *)((u8 *)frame + (from < FRAME_INCOMING ? from : from - FRAME_INCOMING));
}

READS_FOREIGN bool call_enter(struct frame *frame) {
  struct call *call = &frame->call;
  struct lane *lane = lane_acquire();
  if (unlikely(!lane)) return process_count_loss(LOSS_UNWRITABLE), false;
  const struct open_call *enclosing = record_enclosing(lane, frame);
  bool wanted = !is_passed_on(call->hook, frame->return_address, enclosing);
  if (likely(wanted)) {
    forward_stack_words(lane, frame);
    record_begin(lane, call, frame, frame, enclosing);
    /* OpenCL lets a caller decline the error code. The trace needs it all the same. */
    if (unlikely(call->hook->function->status == STATUS_POINTED_TO) && !*status_argument(frame)) {
      call->status = 0;
      call->lent_status = true;
      *status_argument(frame) = (u64)&call->status;
    }
  }
  lane_release(lane);
  return wanted;
}

READS_FOREIGN void call_leave(struct frame *frame) {
  struct lane *lane = lane_acquire();
  if (unlikely(!lane)) return process_count_loss(LOSS_RETURN);
  if (unlikely(frame->call.lent_status)) *status_argument(frame) = 0;
  record_end(lane, &frame->call, frame);
  lane_release(lane);
}
