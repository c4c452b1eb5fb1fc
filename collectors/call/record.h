/* The two halves of recording a call, for the trampoline and for XPTI alike. They share one copy
 * of the code, so that a call beneath another finds it in the cache. */
#pragma once
#include "call/actions.h"
#include "call/capture.h"
#include "hooks/hook.h"

void record_begin(struct lane *lane, struct call *call, struct frame *frame, const void *position,
                  const struct open_call *enclosing);
void record_end(struct lane *lane, struct call *call, struct frame *frame, int32_t status);
void record_drop_stale(struct lane *lane, const void *position);
bool record_make_room(struct lane *lane, u8 mode);
bool record_paused_entry(struct lane *lane, struct call *call, const struct frame *frame,
                         u32 depth);
void record_late_return(struct lane *lane, const struct call *call, const struct frame *frame,
                        int32_t status, u64 now);

/* Between calls, a real program pushes the plan out of the cache. Asking for all of a function's
 * lines at once saves waiting for one after another. */
INLINE void record_expect(const struct hook *hook) {
  const struct function *function = hook->function;
  __builtin_prefetch(&function->inputs);
  __builtin_prefetch(&function->outputs);
  __builtin_prefetch(&function->locations);
  __builtin_prefetch(plan_at(hook->layer->plan, function->inputs.ops));
  __builtin_prefetch(plan_at(hook->layer->plan, function->outputs.ops));
}

/* The call that this one is made from. One that was left by an exception or longjmp is not.
 * `position` is the highest address of the new call's own frame. */
INLINE const struct open_call *record_enclosing(struct lane *lane, const void *position) {
  stack_reach(&lane->stack, position);
  if (likely(!lane->open_count)) return NULL;
  record_drop_stale(lane, position);
  return lane->open_count ? &lane->open[lane->open_count - 1] : NULL;
}

INLINE void record_open(struct lane *lane, u32 slot, struct call *call, const void *position,
                        u32 depth, bool is_own) {
  call->slot = slot;
  if (unlikely(slot >= OPEN_LIMIT)) return;
  lane->open[slot] = (struct open_call){position, call->hook, call, depth, is_own};
  lane->open_count = slot + 1;
}

INLINE void record_close(struct lane *lane, struct call *call) {
  if (likely(call->slot < lane->open_count && lane->open[call->slot].call == call))
    lane->open_count = call->slot;
  call->slot = UINT32_MAX;
}

INLINE u8 *record_inputs(struct lane *lane, const struct hook *hook, const struct frame *frame,
                         bool only_simple) {
  return capture_part(hook->layer->plan, &hook->function->inputs, frame, &lane->stack, false,
                      lane->writer.chunk->heap + lane->writer.heap_used, only_simple);
}

/* `end` is where the inputs end. */
INLINE void record_append(struct writer *writer, struct call *call, const u8 *end, u64 now,
                          u32 exit) {
  struct record record = {(u32)(now - writer->base), 0,
                          writer->heap_used | (u32)call->hook->number << FUNCTION_SHIFT, exit};
  call->start = now;
  call->index = writer->first + writer->count;
  writer->heap_used = (u32)(end - writer->chunk->heap);
  writer_append(writer, record);
}

INLINE bool record_entry(struct lane *lane, struct call *call, const struct frame *frame, u32 depth,
                         u8 mode) {
  struct writer *writer = &lane->writer;
  if (unlikely(!writer_has_room(writer)) && !record_make_room(lane, mode)) return false;
  do {
    /* The clock is read last, so that a call's time does not include copying its inputs. */
    u8 *end = record_inputs(lane, call->hook, frame, false);
    u64 now = clock_now(&lane->clock);
    if (likely(now - writer->base <= UINT32_MAX)) {
      bool hidden = mode == HOOK_HIDDEN;
      writer->uncounted += hidden;
      return record_append(writer, call, end, now, depth << DEPTH_SHIFT | hidden * RECORD_HIDDEN),
             true;
    }
  } while (record_make_room(lane, mode));
  return false;
}

/* Returns the bits that say so in a record, or 0 if `only_simple` made it give up. */
INLINE u32 record_outputs(struct lane *lane, const struct hook *hook, const struct frame *frame,
                          int32_t status, bool only_simple) {
  struct writer *writer = &lane->writer;
  u32 bits = writer->heap_used | RECORD_RETURNED;
  u8 *at = writer->chunk->heap + writer->heap_used;
  if (unlikely(status)) {
    *(loose32 *)at = (u32)status;
    at += sizeof(u32);
    bits |= RECORD_FAILED;
  }
  at = capture_part(hook->layer->plan, &hook->function->outputs, frame, &lane->stack, status, at,
                    only_simple);
  if (only_simple && !at) return 0;
  writer->heap_used = (u32)(at - writer->chunk->heap);
  return bits;
}

/* Completes the call's own record. False if that is gone, or cannot hold the return. */
INLINE bool record_return(struct lane *lane, const struct call *call, const struct frame *frame,
                          int32_t status, u64 now, bool only_simple) {
  struct writer *writer = &lane->writer;
  u64 duration = now - call->start;
  if (unlikely(call->lane != lane || call->index < writer->first || duration > UINT32_MAX ||
               !writer_has_heap(writer)))
    return false;
  struct record *record = &writer->chunk->records[call->index - writer->first];
  record->duration = (u32)duration;
  u32 bits = record_outputs(lane, call->hook, frame, status, only_simple);
  __atomic_store_n(&record->exit, record->exit | bits, __ATOMIC_RELEASE);
  return bits;
}

/* Records a mark whose inputs are all numbers, given as the trace stores them. It costs a third of
 * a call to the mark's function. False if there is no room for it. */
INLINE bool record_mark(const struct hook *mark, const void *inputs, size_t size) {
  struct lane *lane = lane_acquire();
  if (unlikely(!lane)) return false;
  const struct open_call *enclosing = record_enclosing(lane, __builtin_frame_address(0));
  struct writer *writer = &lane->writer;
  u64 now = clock_now(&lane->clock);
  bool has_room = writer_room_at(writer, now);
  if (likely(has_room)) {
    u32 entry = writer->heap_used | (u32)mark->number << FUNCTION_SHIFT;
    u32 exit = (enclosing ? enclosing->depth : 0) << DEPTH_SHIFT | RECORD_RETURNED | RECORD_HIDDEN;
    __builtin_memcpy(writer->chunk->heap + writer->heap_used, inputs, size);
    writer->heap_used += (u32)size;
    writer->uncounted++;
    writer_append(writer,
                  (struct record){(u32)(now - writer->base), 0, entry, exit | writer->heap_used});
  }
  lane_release(lane);
  return has_room;
}
