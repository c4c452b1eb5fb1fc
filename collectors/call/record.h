/* The two halves of recording a call, for the trampoline and for XPTI alike. */
#pragma once
#include "call/actions.h"
#include "call/capture.h"
#include "hooks/hook.h"

void record_drop_stale(struct lane *lane, const void *position);
bool record_make_room(struct lane *lane, u8 mode);
bool record_paused_entry(struct lane *lane, struct call *call, const struct frame *frame,
                         u32 depth);
void record_late_return(struct lane *lane, const struct call *call, const struct frame *frame,
                        int32_t status, u64 now);

/* The call that this one is made from. One that was left by an exception or longjmp is not.
 * `position` is the highest address of the new call's own frame. */
INLINE const struct open_call *record_enclosing(struct lane *lane, const void *position) {
  stack_reach(&lane->stack, position);
  if (likely(!lane->open_count)) return NULL;
  record_drop_stale(lane, position);
  return lane->open_count ? &lane->open[lane->open_count - 1] : NULL;
}

INLINE void record_open(struct lane *lane, struct call *call, const void *position, u32 depth,
                        bool is_own) {
  call->slot = lane->open_count;
  if (likely(call->slot < OPEN_LIMIT))
    lane->open[lane->open_count++] = (struct open_call){position, call->hook, call, depth, is_own};
}

INLINE void record_close(struct lane *lane, struct call *call) {
  if (likely(call->slot < lane->open_count && lane->open[call->slot].call == call))
    lane->open_count = call->slot;
  call->slot = UINT32_MAX;
}

INLINE bool record_entry(struct lane *lane, struct call *call, const struct frame *frame, u32 depth,
                         u8 mode) {
  const struct hook *hook = call->hook;
  struct writer *writer = &lane->writer;
  if (unlikely(!writer_has_room(writer)) && !record_make_room(lane, mode)) return false;
  u8 *end;
  /* The clock is read last, so that a call's time does not include copying its inputs. */
  for (;;) {
    end = capture_part(hook->layer->plan, &hook->function->inputs, frame, &lane->stack, false,
                       writer->chunk->heap + writer->heap_used);
    call->start = clock_now(&lane->clock);
    if (likely(call->start - writer->base <= UINT32_MAX)) break;
    if (!record_make_room(lane, mode)) return false;
  }
  struct record record = {(u32)(call->start - writer->base), 0,
                          writer->heap_used | (u32)hook->number << FUNCTION_SHIFT,
                          depth << DEPTH_SHIFT};
  if (unlikely(mode == HOOK_HIDDEN)) {
    record.exit |= RECORD_HIDDEN;
    writer->uncounted++;
  }
  call->index = writer->first + writer->count;
  writer->heap_used = (u32)(end - writer->chunk->heap);
  writer_append(writer, record);
  return true;
}

INLINE void record_begin(struct lane *lane, struct call *call, struct frame *frame,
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
  record_open(lane, call, position, depth + call->recorded, false);
  if (unlikely(hook->function->inputs.actions))
    actions_run(lane, hook, hook->function->inputs.actions, frame);
}

/* Returns the bits that say so in a record. */
INLINE u32 record_outputs(struct lane *lane, const struct hook *hook, const struct frame *frame,
                          int32_t status) {
  struct writer *writer = &lane->writer;
  u32 bits = writer->heap_used | RECORD_RETURNED;
  u8 *at = writer->chunk->heap + writer->heap_used;
  if (unlikely(status)) {
    *(loose32 *)at = (u32)status;
    at += sizeof(u32);
    bits |= RECORD_FAILED;
  }
  at = capture_part(hook->layer->plan, &hook->function->outputs, frame, &lane->stack, status, at);
  writer->heap_used = (u32)(at - writer->chunk->heap);
  return bits;
}

INLINE void record_end(struct lane *lane, struct call *call, struct frame *frame, int32_t status) {
  const struct hook *hook = call->hook;
  struct writer *writer = &lane->writer;
  u64 now = likely(call->recorded) ? clock_now(&lane->clock) : 0;
  if (likely(call->recorded)) {
    if (likely(call->lane == lane && call->index >= writer->first &&
               now - call->start <= UINT32_MAX && writer_has_heap(writer))) {
      struct record *record = &writer->chunk->records[call->index - writer->first];
      u32 exit = record->exit | record_outputs(lane, hook, frame, status);
      record->duration = (u32)(now - call->start);
      __atomic_store_n(&record->exit, exit, __ATOMIC_RELEASE);
    } else {
      record_late_return(lane, call, frame, status, now);
    }
  }
  record_close(lane, call);
  if (unlikely(hook->function->outputs.actions) && !status)
    actions_run(lane, hook, hook->function->outputs.actions, frame);
}
