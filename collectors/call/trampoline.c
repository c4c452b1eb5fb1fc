/* What the trampoline calls, before and after the target. */
#include "call/observer.h"
#include "call/record.h"
#include "hooks/library.h"

extern const u8 __ehdr_start[] HIDDEN, __etext[] HIDDEN;

/* An ICD loader calls the driver, and a shim the loader, for what the application called once. */
INLINE bool is_passed_on(const struct hook *hook, uintptr_t caller,
                         const struct open_call *enclosing) {
  const struct library *library = library_at(hook->layer->api, caller);
  bool passed_on = library && library->is_runtime;
  if (enclosing && !(enclosing->hook->function->flags & FUNCTION_CALLBACK)) {
    bool is_tail_call = caller >= (uintptr_t)__ehdr_start && caller < (uintptr_t)__etext;
    passed_on |= enclosing->hook->layer->api == hook->layer->api ? library || is_tail_call
                                                                 : enclosing->is_own;
  }
  return unlikely(passed_on) && !(hook->function->flags & FUNCTION_CALLBACK) &&
         !hook->layer->is_own;
}

READS_FOREIGN INLINE void forward_stack_words(const struct lane *lane, struct frame *frame) {
  size_t count = frame->call.hook->stack_words;
  /* The caller's words may end at the top of its stack, with nothing mapped above. */
  if (unlikely(count == ANY_SIGNATURE))
    count =
        memory_readable(&lane->stack, (u8 *)frame->incoming, sizeof frame->incoming) / sizeof(u64);
  for (size_t i = 0; i < count; i++) frame->outgoing[i] = ((volatile u64 *)frame->incoming)[i];
}

INLINE loose64 *status_argument(struct frame *frame) {
  unsigned from = frame->call.hook->function->status_from;
  return (loose64 *)((u8 *)frame + (from < FRAME_INCOMING ? from : from - FRAME_INCOMING));
}

READS_FOREIGN INLINE int32_t status_of(const struct lane *lane, const struct call *call,
                                       const struct frame *frame) {
  const struct function *function = call->hook->function;
  if (likely(function->status == STATUS_RETURNED)) return (int32_t)frame->result[0];
  if (call->lent_status) return call->status;
  if (function->status == STATUS_NONE) return 0;
  const u8 *at = load_pointer((const u8 *)frame + function->status_from);
  bool readable = memory_readable(&lane->stack, at, sizeof(u32)) == sizeof(u32);
  return readable ? (int32_t)load_integer(at, sizeof(u32)) : 0;
}

READS_FOREIGN INLINE void begin(struct lane *lane, struct frame *frame,
                                const struct open_call *enclosing) {
  struct call *call = &frame->call;
  record_begin(lane, call, frame, frame, enclosing);
  lane_release(lane);
}

/* OpenCL lets a caller decline the error code. The trace needs it all the same. */
READS_FOREIGN INLINE void lend_status(struct frame *frame) {
  if (likely(frame->call.hook->function->status != STATUS_POINTED_TO) || *status_argument(frame))
    return;
  frame->call.status = 0;
  frame->call.lent_status = true;
  *status_argument(frame) = (u64)&frame->call.status;
}

READS_FOREIGN __attribute__((noinline)) static void *enter_observed(struct frame *frame) {
  struct observed observed = {
      frame->call.hook, &frame->call, frame, NULL, frame->call.hook->target, 0};
  observers_run(OBSERVE_ARRIVING, &observed);
  struct lane *lane = lane_acquire();
  if (!lane) return process_count_loss(LOSS_UNWRITABLE), NULL;
  begin(lane, frame, record_enclosing(lane, &frame->return_address));
  observers_run(OBSERVE_BEFORE, &observed);
  lend_status(frame);
  return observed.target;
}

READS_FOREIGN INLINE void *enter(struct lane *lane, struct frame *frame,
                                 const struct open_call *enclosing) {
  const struct hook *hook = frame->call.hook;
  if (is_passed_on(hook, frame->return_address, enclosing)) return lane_release(lane), NULL;
  forward_stack_words(lane, frame);
  if (unlikely(frame->call.observers = hook->observers))
    return lane_release(lane), enter_observed(frame);
  begin(lane, frame, enclosing);
  lend_status(frame);
  return hook->target;
}

READS_FOREIGN void *call_enter(struct frame *frame) {
  struct lane *lane = lane_acquire();
  if (unlikely(!lane)) return process_count_loss(LOSS_UNWRITABLE), NULL;
  const struct open_call *enclosing = record_enclosing(lane, &frame->return_address);
  /* Compiled twice, so that an outermost call pays nothing for nesting. */
  return likely(!enclosing) ? enter(lane, frame, NULL) : enter(lane, frame, enclosing);
}

READS_FOREIGN static void set_status(struct frame *frame, int32_t status) {
  const struct function *function = frame->call.hook->function;
  u8 *at = load_pointer((u8 *)frame + function->status_from);
  if (function->status == STATUS_RETURNED) frame->result[0] = (u32)status;
  if (function->status == STATUS_POINTED_TO && at) *(loose32 *)at = (u32)status;
}

READS_FOREIGN __attribute__((noinline)) static void leave_observed(struct frame *frame,
                                                                   int32_t status) {
  struct observed observed = {frame->call.hook,         &frame->call, frame, NULL,
                              frame->call.hook->target, status};
  observers_run(OBSERVE_AFTER, &observed);
  if (observed.status != status) set_status(frame, observed.status);
  struct lane *lane = lane_acquire();
  if (!lane) return process_count_loss(LOSS_RETURN);
  record_end(lane, &frame->call, frame, observed.status);
  lane_release(lane);
  observers_run(OBSERVE_DONE, &observed);
}

READS_FOREIGN void call_leave(struct frame *frame) {
  struct lane *lane = lane_acquire();
  if (unlikely(!lane)) return process_count_loss(LOSS_RETURN);
  if (unlikely(frame->call.lent_status)) *status_argument(frame) = 0;
  int32_t status = status_of(lane, &frame->call, frame);
  if (unlikely(frame->call.observers)) return lane_release(lane), leave_observed(frame, status);
  record_end(lane, &frame->call, frame, status);
  lane_release(lane);
}
