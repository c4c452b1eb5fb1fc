/* What the trampoline calls, before and after the target. */
#include "call/record.h"
#include "call/stages.h"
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

READS_FOREIGN INLINE void copy_stack_words(struct frame *frame, size_t count) {
  for (size_t i = 0; i < count; i++) frame->outgoing[i] = ((volatile u64 *)frame->incoming)[i];
}

READS_FOREIGN INLINE void forward_stack_words(const struct lane *lane, struct frame *frame) {
  size_t count = frame->call.hook->stack_words;
  /* The caller's words may end at the top of its stack, with nothing mapped above. */
  if (unlikely(count == ANY_SIGNATURE))
    count =
        memory_readable(&lane->stack, (u8 *)frame->incoming, sizeof frame->incoming) / sizeof(u64);
  copy_stack_words(frame, count);
}

INLINE loose64 *status_argument(struct frame *frame) {
  unsigned from = frame->call.hook->function->status_from;
  return (loose64 *)((u8 *)frame + (from < FRAME_INCOMING ? from : from - FRAME_INCOMING));
}

READS_FOREIGN INLINE int32_t status_of(const struct frame *frame) {
  const struct call *call = &frame->call;
  const struct function *function = call->hook->function;
  if (likely(function->status == STATUS_RETURNED)) return (int32_t)frame->result[0];
  if (call->lent_status) return call->status;
  if (function->status == STATUS_NONE) return 0;
  const u8 *at = load_pointer((const u8 *)frame + function->status_from);
  return application_can_read(at, sizeof(u32)) ? (int32_t)load_integer(at, sizeof(u32)) : 0;
}

/* OpenCL lets a caller decline the error code. The trace needs it all the same. */
READS_FOREIGN INLINE void lend_status(struct frame *frame) {
  if (likely(frame->call.hook->function->status != STATUS_POINTED_TO) || *status_argument(frame))
    return;
  frame->call.status = 0;
  frame->call.lent_status = true;
  *status_argument(frame) = (u64)&frame->call.status;
}

READS_FOREIGN __attribute__((noinline)) static void *enter_any(struct frame *frame) {
  struct call *call = &frame->call;
  struct observed observed = {call->hook, call, frame, NULL, call->hook->target, 0};
  record_expect(call->hook);
  struct lane *lane = lane_acquire();
  if (unlikely(!lane)) return process_count_loss(LOSS_UNWRITABLE), NULL;
  const struct open_call *enclosing = record_enclosing(lane, &frame->return_address);
  if (is_passed_on(call->hook, frame->return_address, enclosing)) return lane_release(lane), NULL;
  forward_stack_words(lane, frame);
  if ((call->observers = observers_concerned(&observed))) observers_prepare(call);
  if (unlikely(observers_act(OBSERVE_ARRIVING, call))) {
    lane_release(lane);
    observers_run(OBSERVE_ARRIVING, &observed);
    if (!(lane = lane_acquire())) return process_count_loss(LOSS_UNWRITABLE), NULL;
    enclosing = record_enclosing(lane, &frame->return_address);
  }
  record_begin(lane, call, frame, frame, enclosing);
  lane_release(lane);
  observers_run(OBSERVE_BEFORE, &observed);
  lend_status(frame);
  return observed.target;
}

READS_FOREIGN static void set_status(struct frame *frame, int32_t status) {
  const struct function *function = frame->call.hook->function;
  u8 *at = load_pointer((u8 *)frame + function->status_from);
  if (function->status == STATUS_RETURNED) frame->result[0] = (u32)status;
  if (function->status == STATUS_POINTED_TO && at) *(loose32 *)at = (u32)status;
}

READS_FOREIGN __attribute__((noinline)) static void leave_any(struct frame *frame) {
  struct call *call = &frame->call;
  struct lane *lane = lane_acquire();
  if (unlikely(!lane)) return process_count_loss(LOSS_RETURN);
  if (unlikely(call->lent_status)) *status_argument(frame) = 0;
  int32_t status = status_of(frame);
  struct observed observed = {call->hook, call, frame, NULL, call->hook->target, status};
  if (call->observers) {
    lane_release(lane);
    observers_run(OBSERVE_AFTER, &observed);
    if (unlikely(observed.status != status)) set_status(frame, observed.status);
    if (unlikely(!(lane = lane_acquire()))) return process_count_loss(LOSS_RETURN);
  }
  record_end(lane, call, frame, observed.status);
  lane_release(lane);
  observers_run(OBSERVE_DONE, &observed);
}

/* The rest is a short cut for an outermost call of a plain hook with simple values. It calls
 * nothing, so it keeps its state in registers, and it gives up before it has changed anything. */

READS_FOREIGN INLINE bool enter_plainly(struct lane *lane, struct frame *frame) {
  struct call *call = &frame->call;
  const struct hook *hook = call->hook;
  if (unlikely(lane->open_count || process->header->paused || !writer_has_room(&lane->writer) ||
               library_at(hook->layer->api, frame->return_address)))
    return false;
  copy_stack_words(frame, hook->stack_words); /* inputs are read from the copy */
  u8 *end = record_inputs(lane, hook, frame, true);
  u64 now;
  if (unlikely(!end || !clock_carry(&lane->clock, &now) || now - lane->writer.base > UINT32_MAX))
    return false;
  record_append(&lane->writer, call, end, now, 0);
  call->lane = lane;
  call->recorded = true;
  call->lent_status = false;
  call->observers = 0;
  record_open(lane, 0, call, frame, 1, false);
  return true;
}

READS_FOREIGN void *call_enter(struct frame *frame) {
  const struct hook *hook = frame->call.hook;
  bool is_plain = hook->is_plain && hook->mode == HOOK_RECORDED && !hook->observers;
  struct lane *lane = likely(is_plain) ? lane_acquire_ready() : NULL;
  if (unlikely(!lane)) return enter_any(frame);
  bool entered = enter_plainly(lane, frame);
  lane_release(lane);
  return likely(entered) ? hook->target : enter_any(frame);
}

READS_FOREIGN void call_leave(struct frame *frame) {
  struct call *call = &frame->call;
  bool is_plain = !call->slot && call->hook->is_plain && call->recorded && !call->observers;
  struct lane *lane = likely(is_plain) ? lane_acquire_ready() : NULL;
  if (unlikely(!lane)) return leave_any(frame);
  u64 now;
  bool left = clock_carry(&lane->clock, &now) &&
              record_return(lane, call, frame, (int32_t)frame->result[0], now, true);
  if (likely(left)) record_close(lane, call);
  lane_release(lane);
  if (unlikely(!left)) leave_any(frame);
}
