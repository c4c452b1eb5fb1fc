/* What recording needs only now and then. */
#include "call/record.h"

READS_FOREIGN static bool still_running(const struct lane *lane, u32 slot, const void *position) {
  const struct open_call *open = &lane->open[slot];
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

COLD bool record_make_room(struct lane *lane, const struct hook *hook) {
  if (writer_make_room(&lane->writer, clock_now(&lane->clock))) return true;
  if (hook->mode == HOOK_RECORDED) process_count_loss(lane->writer.refusal);
  return false;
}

COLD void record_late_return(struct lane *lane, const struct call *call, const struct frame *frame,
                             int32_t status, u64 now) {
  /* A call that forked returns twice, and belongs to the parent. */
  if (!call->lane->tid) return;
  struct writer *writer = &lane->writer;
  if ((!writer_has_room(writer) || now - writer->base > UINT32_MAX) &&
      !writer_make_room(writer, now))
    return process_count_loss(LOSS_RETURN);
  struct record record = {.start = (u32)(now - writer->base), .entry = writer->heap_used};
  u8 *at = writer->chunk->heap + writer->heap_used;
  *(loose64 *)at = call->index;
  *(loose32 *)(at + sizeof(u64)) = call->lane->writer.lane;
  writer->heap_used += sizeof(u64) + sizeof(u32);
  record.exit = record_outputs(lane, call->hook, frame, status);
  writer->uncounted++;
  writer_append(writer, record);
}
