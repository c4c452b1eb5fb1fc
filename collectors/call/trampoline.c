/* What the trampoline calls, before and after the target. */
#include "call/record.h"
#include "hooks/library.h"

/* An ICD loader calls the driver, and a shim the loader, for what the application called once. */
INLINE bool is_passed_on(const struct hook *hook, uintptr_t caller,
                         const struct open_call *enclosing) {
  bool inside_api = enclosing && enclosing->hook->layer->api == hook->layer->api &&
                    !(enclosing->hook->function->flags & FUNCTION_CALLBACK);
  bool is_tail_call = caller >= (uintptr_t)urtrace_trampoline && caller < (uintptr_t)hook_stubs;
  const struct library *library = library_at(hook->layer->api, caller);
  return unlikely(library ? library->is_runtime || inside_api : inside_api && is_tail_call) &&
         !(hook->function->flags & FUNCTION_CALLBACK);
}

READS_FOREIGN INLINE void forward_stack_words(const struct lane *lane, struct frame *frame) {
  size_t count = frame->call.hook->stack_words;
  /* The caller's words may end at the top of its stack, with nothing mapped above. */
  if (unlikely(count == ANY_SIGNATURE))
    count = memory_readable(&lane->stack, (u8 *)frame->incoming, sizeof frame->incoming) / sizeof(u64);
  for (size_t i = 0; i < count; i++) frame->outgoing[i] = ((volatile u64 *)frame->incoming)[i];
}

INLINE loose64 *status_argument(struct frame *frame) {
  unsigned from = frame->call.hook->function->status_from;
  return (loose64 *)((u8 *)frame + (from < FRAME_INCOMING ? from : from - FRAME_INCOMING));
}

READS_FOREIGN INLINE bool enter(struct lane *lane, struct frame *frame, const struct open_call *enclosing) {
  struct call *call = &frame->call;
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

READS_FOREIGN bool call_enter(struct frame *frame) {
  struct lane *lane = lane_acquire();
  if (unlikely(!lane)) return process_count_loss(LOSS_UNWRITABLE), false;
  const struct open_call *enclosing = record_enclosing(lane, frame);
  /* Compiled twice, so that an outermost call pays nothing for nesting. */
  return likely(!enclosing) ? enter(lane, frame, NULL) : enter(lane, frame, enclosing);
}

READS_FOREIGN void call_leave(struct frame *frame) {
  struct lane *lane = lane_acquire();
  if (unlikely(!lane)) return process_count_loss(LOSS_RETURN);
  if (unlikely(frame->call.lent_status)) *status_argument(frame) = 0;
  record_end(lane, &frame->call, frame);
  lane_release(lane);
}
