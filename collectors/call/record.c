#include "call/record.h"

#include "attach/late.h"

READS_FOREIGN static bool still_running(struct lane *lane, u32 slot, const void *position) {
  const struct open_call *open = &lane->open[slot];
  /* A frame may end on a lower page than any that a call has begun on. */
  stack_reach(&lane->stack, open->position);
  bool same_stack =
      stack_holds(&lane->stack, position) == stack_holds(&lane->stack, open->position);
  if (same_stack && position >= open->position) return false;
  /* Its frame may since have been overwritten, or freed along with a fiber. */
  const struct call *call = open->call;
  if (call != &lane->reported[slot] && !stack_holds(&lane->stack, call) &&
      memory_probe((const u8 *)call, sizeof *call) < sizeof *call)
    return false;
  return call->lane == lane && call->hook == open->hook && call->slot == slot;
}

void record_drop_stale(struct lane *lane, const void *position) {
  while (lane->open_count && !still_running(lane, lane->open_count - 1, position))
    lane->open_count--;
}

COLD bool record_make_room(struct lane *lane, u8 mode) {
  if (writer_make_room(&lane->writer, clock_now(&lane->clock))) return true;
  if (mode == HOOK_RECORDED) process_count_loss(lane->writer.refusal);
  return false;
}

/* A range that ends during a pause must still end, and a kernel made then must have its name. */
READS_FOREIGN bool record_paused_entry(struct lane *lane, struct call *call,
                                       const struct frame *frame, u32 depth) {
  const struct hook *hook = call->hook;
  if (hook->mode == HOOK_RECORDED) process_count_loss(LOSS_PAUSED);
  bool is_kept = hook->layer->is_own || (hook->function->flags & FUNCTION_LASTS &&
                                         hook->mode >= HOOK_HIDDEN && !attached_late);
  return is_kept && record_entry(lane, call, frame, depth, HOOK_HIDDEN);
}

COLD void record_late_return(struct lane *lane, const struct call *call, const struct frame *frame,
                             int32_t status, u64 now) {
  /* A call that forked returns twice, and belongs to the parent. */
  if (!call->lane->tid) return;
  struct writer *writer = &lane->writer;
  if (!writer_room_at(writer, now)) return process_count_loss(LOSS_RETURN);
  struct record record = {.start = (u32)(now - writer->base), .entry = writer->heap_used};
  u8 *at = writer->chunk->heap + writer->heap_used;
  *(loose64 *)at = call->index;
  *(loose32 *)(at + sizeof(u64)) = call->lane->writer.lane;
  writer->heap_used += sizeof(u64) + sizeof(u32);
  record.exit = record_outputs(lane, call->hook, frame, status, false);
  writer->uncounted++;
  writer_append(writer, record);
}

READS_FOREIGN void record_begin(struct lane *lane, struct call *call, struct frame *frame,
                                const void *position, const struct open_call *enclosing) {
  const struct hook *hook = call->hook;
  u32 depth = enclosing ? enclosing->depth : 0;
  call->lane = lane;
  call->lent_status = false;
  if (likely(!process->header->paused))
    call->recorded =
        hook->mode >= HOOK_HIDDEN && record_entry(lane, call, frame, depth, hook->mode);
  else
    call->recorded = record_paused_entry(lane, call, frame, depth);
  record_open(lane, lane->open_count, call, position, depth + call->recorded, false);
  if (unlikely(hook->function->inputs.actions))
    actions_run(lane, hook, hook->function->inputs.actions, frame);
}

READS_FOREIGN void record_end(struct lane *lane, struct call *call, struct frame *frame,
                              int32_t status) {
  const struct hook *hook = call->hook;
  if (likely(call->recorded)) {
    u64 now = clock_now(&lane->clock);
    if (unlikely(!record_return(lane, call, frame, status, now, false)))
      record_late_return(lane, call, frame, status, now);
  }
  record_close(lane, call);
  if (unlikely(hook->function->outputs.actions) && !status)
    actions_run(lane, hook, hook->function->outputs.actions, frame);
}
