#include "call/actions.h"

#include "hooks/hook.h"
#include "hooks/tables.h"

#define LONGEST_NAME 256

static bool holds_word(const struct lane *lane, const u8 *at) {
  return memory_readable(&lane->stack, at, sizeof(void *)) == sizeof(void *);
}

static void hook_entry_point(const struct lane *lane, const struct hook *hook, const struct op *op,
                             u8 *frame) {
  u8 *place = frame + op->from, *name = load_pointer(frame + op->operands[0].from);
  if (op->flags & OP_INDIRECT && !holds_word(lane, place = load_pointer(place))) return;
  bool faulted = false;
  size_t length = memory_until_zero(&lane->stack, name, LONGEST_NAME, 1, 1, &faulted);
  if (load_pointer(place) && !faulted && length < LONGEST_NAME)
    *(loose64 *)place = (u64)hook_looked_up(hook->layer, (char *)name, load_pointer(place));
}

READS_FOREIGN static u64 capacity_at(const struct lane *lane, const u8 *count, size_t size) {
  if (!count) return UINT64_MAX;
  return memory_readable(&lane->stack, count, size) == size ? load_integer(count, size) : 0;
}

void actions_run(const struct lane *lane, const struct hook *hook, u32 actions,
                 struct frame *frame) {
  for (const struct op *op = plan_at(hook->layer->plan, actions); op->code; op++) {
    u8 *place = (u8 *)frame + op->from, *pointer = load_pointer(place);
    if (op->code == OP_KEEP_CAPACITY)
      *(u64 *)((u8 *)frame + op->to) = capacity_at(lane, pointer, op->size);
    else if (!pointer)
      continue;
    else if (op->code == OP_CALLBACK)
      *(loose64 *)place = (u64)hook_by_index(hook->layer, op->size, pointer, 0);
    else if (op->code == OP_ENTRY_POINT)
      hook_entry_point(lane, hook, op, (u8 *)frame);
    else
      tables_hook_adapter(hook->layer, op->size, (void **)pointer);
  }
}
