/* Copies a call's values into the heap by its plan. */
#pragma once
#include "call/frame.h"
#include "call/memory.h"
#include "plan.h"
#include "trace/format.h"

struct capture {
  const struct plan *plan;
  const struct stack *stack;
  u8 *end, *limit;
  bool failed;
};

/* Where ops work: they read `source`, write `copy`, and find their operands in `scope`. */
struct site {
  const u8 *source, *scope;
  u8 *copy;
  u32 index, depth;
};

void capture_op(struct capture *capture, const struct op *op, const struct site *site);

INLINE const struct op *choose(const struct plan *plan, const struct op *op, u64 value) {
  const struct choice_case *cases = plan_at(plan, op->children), *found = cases;
  for (u32 count = op->size; count > 1; count -= count / 2)
    if (found[count / 2].value <= value) found += count / 2;
  return plan_at(plan, (found->value == value ? found : cases + op->size)->ops);
}

INLINE void add_blob(u8 **end, u8 *slot, size_t size, unsigned flags) {
  *(loose16 *)slot = (u16)(*end - slot);
  *(loose16 *)*end = (u16)(size | flags);
  *end += sizeof(u16) + size;
}

/* Most parameters point to nothing, or to one number on the caller's stack. */
READS_FOREIGN INLINE bool capture_simple(const struct plan *plan, const struct stack *stack,
                                         const struct op *op, const u8 *frame, u8 *part, u8 **end) {
  const u8 *pointer = load_pointer(frame + op->from);
  u8 *slot = part + op->to;
  if (!pointer && op->code != OP_IN_PLACE) return *(loose16 *)slot = REFERENCE_NULL, true;
  if (op->code == OP_CHOICE && !op->operands[0].indirect)
    op = choose(plan, op, load_integer(frame + op->operands[0].from, op->operands[0].size));
  if (!(op->flags & OP_PLAIN)) return false;
  u64 size = op->most;
  if (op->operands[0].size) {
    u64 count = load_integer(frame + op->operands[0].from, op->operands[0].size);
    size = least(size, least(count, UINT32_MAX) * op->unit);
  }
  if ((size != 4 && size != 8) || size < op->size || !stack_holds(stack, pointer) ||
      (uintptr_t)pointer % GRAIN + size > GRAIN)
    return false;
  if (size == 4)
    *(loose32 *)(*end + sizeof(u16)) = *(const loose32 *)pointer;
  else
    *(loose64 *)(*end + sizeof(u16)) = *(const loose64 *)pointer;
  add_blob(end, slot, size, 0);
  return true;
}

/* Returns the end of what it wrote, at most PART_RESERVE further on. */
READS_FOREIGN INLINE u8 *capture_part(const struct plan *plan, const struct part *part,
                                      const struct frame *frame, const struct stack *stack,
                                      bool failed, u8 *start) {
  const u8 *source = (const u8 *)frame;
  const struct copy *copy = plan_at(plan, part->copies);
  for (const struct copy *last = copy + part->copy_count; copy < last; copy++)
    *(loose64 *)(start + copy->to) = *(const loose64 *)(source + copy->from);
  u8 *end = start + part->size;
  if (!part->ops) return end;
  for (const struct op *op = plan_at(plan, part->ops); op->code; op++)
    if (unlikely(failed || !capture_simple(plan, stack, op, source, start, &end))) {
      struct capture capture = {plan, stack, end, start + PART_LIMIT, failed};
      capture_op(&capture, op, &(struct site){source, source, start, 0, 0});
      end = capture.end;
    }
  return end;
}
