/* Copies a call's values into the heap by its plan. */
#pragma once
#include "call/frame.h"
#include "call/memory.h"
#include "plan.h"
#include "trace/format.h"

/* Small enough for every parameter of a call to fit in what PART_RESERVE has to spare. */
#define SIMPLE_LIMIT 128

INLINE const struct op *choose(const struct plan *plan, const struct op *op, u64 value) {
  const struct choice_case *cases = plan_at(plan, op->children);
  for (u64 at = value;; at++) {
    const struct choice_case *found = &cases[at & op->size];
    if (likely(found->value == value) || found->is_free) return plan_at(plan, found->ops);
  }
}

/* Every argument has a whole word of the frame, though its upper bits may be anything. */
READS_FOREIGN INLINE u64 first_operand(const u8 *frame, const struct op *op) {
  return *(const loose64 *)(frame + op->operands[0].from) & op->first_mask;
}

INLINE void add_blob(u8 **end, u8 *slot, size_t size, unsigned flags) {
  *(loose16 *)slot = (u16)(*end - slot);
  *(loose16 *)*end = (u16)(size | flags);
  *end += sizeof(u16) + size;
}

/* Most parameters point to nothing, or to a few numbers on the caller's stack. */
READS_FOREIGN INLINE bool capture_simple(const struct plan *plan, const struct stack *stack,
                                         const struct op *op, const u8 *frame, u8 *part, u8 **end,
                                         bool failed) {
  const u8 *pointer = load_pointer(frame + op->from);
  u8 *slot = part + op->to, *to = *end + sizeof(u16);
  if ((!pointer || (unlikely(failed) && op->flags & OP_ONLY_ON_SUCCESS)) &&
      op->flags & OP_PARAMETER)
    return *(loose16 *)slot = pointer ? REFERENCE_NOT_READ : REFERENCE_NULL, true;
  if (!(op->flags & OP_PLAIN)) {
    if (!(op->flags & OP_PLAIN_CHOICE)) return false;
    op = choose(plan, op, first_operand(frame, op));
    if (!(op->flags & OP_PLAIN)) return false;
  }
  u64 count = first_operand(frame, op),
      size = op->first_mask ? least(op->most, count * op->unit) : op->most;
  if (unlikely(count >= SIMPLE_LIMIT)) return false;
  /* Branching on the size, rather than computing with it, lets the CPU run ahead. */
  if (likely(size == 4) && op->size <= 4 && likely(memory_is_trusted(stack, pointer, 4))) {
    *(loose32 *)to = *(const loose32 *)pointer;
    return add_blob(end, slot, 4, 0), true;
  }
  if (size >= SIMPLE_LIMIT || size % 8 || !memory_is_trusted(stack, pointer, size)) return false;
  for (size_t at = 0; at < size; at += 8)
    *(loose64 *)(to + at) = *(const volatile loose64 *)(pointer + at);
  return add_blob(end, slot, size, 0), true;
}

u8 *capture_parameter(const struct plan *plan, const struct stack *stack, const struct op *op,
                      const u8 *frame, u8 *part, u8 *end, bool failed);

/* Returns the end of what it wrote, at most PART_RESERVE further on. With `only_simple`, it
 * gives up with NULL rather than call anything. */
READS_FOREIGN INLINE u8 *capture_part(const struct plan *plan, const struct part *part,
                                      const struct frame *frame, const struct stack *stack,
                                      bool failed, u8 *start, bool only_simple) {
  const u8 *source = (const u8 *)frame;
  const struct copy *copy = part->copies;
  for (const struct copy *last = copy + part->copy_count; copy < last; copy++)
    *(loose64 *)(start + copy->to) = *(const loose64 *)(source + copy->from);
  u8 *end = start + part->size;
  if (!part->ops) return end;
  const struct op *op = plan_at(plan, part->ops);
  do
    if (unlikely(!capture_simple(plan, stack, op, source, start, &end, failed))) {
      if (only_simple) return NULL;
      end = capture_parameter(plan, stack, op, source, start, end, failed);
    }
  while ((++op)->code);
  return end;
}
