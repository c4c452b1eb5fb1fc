/* Follows pointers: strings, arrays, records, chains and unions. */
#include "call/capture.h"

#include <string.h>

#include "trace/content.h"
#include "trace/process.h"

#define NO_LIMIT UINT64_MAX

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

static void capture_op(struct capture *capture, const struct op *op, const struct site *site);

/* Not memcpy, which a sanitizer would check: a count may overshoot its array. */
READS_FOREIGN static void copy_foreign(u8 *restrict to, const u8 *restrict from, size_t size) {
  size_t at = 0;
  for (; at + 8 <= size; at += 8) *(loose64 *)(to + at) = *(const volatile loose64 *)(from + at);
  for (; at < size; at++) to[at] = ((const volatile u8 *)from)[at];
}

static void capture_ops(struct capture *capture, const struct op *op, const struct site *site) {
  for (; op->code; op++) capture_op(capture, op, site);
}

READS_FOREIGN static u64 operand_value(const struct capture *capture, struct operand operand,
                                       const struct site *site) {
  const u8 *at = site->scope + operand.from;
  if (operand.indirect) {
    if (!(at = load_pointer(at))) return NO_LIMIT;
    at += (size_t)site->index * operand.size;
    if (memory_readable(capture->stack, at, operand.size) < operand.size) return 0;
  }
  return load_integer(at, operand.size);
}

static u64 bytes_wanted(const struct capture *capture, const struct op *op,
                        const struct site *site) {
  u64 wanted = op->most == UINT32_MAX ? NO_LIMIT : op->most;
  for (size_t i = 0; i < LENGTH(op->operands) && op->operands[i].size; i++) {
    u64 count = operand_value(capture, op->operands[i], site), bytes;
    if (!count && op->flags & OP_ZERO_IS_OPEN) continue;
    if (!__builtin_mul_overflow(count, op->unit, &bytes)) wanted = least(wanted, bytes);
  }
  return wanted;
}

static size_t room_left(const struct capture *capture) {
  return capture->end < capture->limit ? (size_t)(capture->limit - capture->end) : 0;
}

static void add_value(struct capture *capture, u8 *slot, const void *value, size_t size,
                      unsigned flags) {
  if (room_left(capture) < size) size = 0, flags |= BLOB_CUT;
  memcpy(capture->end + sizeof(u16), value, size);
  add_blob(&capture->end, slot, size, flags);
}

/* The whole elements that can be read, up to `most` bytes. */
static size_t measure(const struct capture *capture, const struct op *op, const u8 *pointer,
                      size_t most, bool *faulted) {
  if (op->stride)
    return memory_until_zero(capture->stack, pointer, most, op->size, op->stride, faulted);
  size_t size = memory_readable(capture->stack, pointer, most);
  *faulted = size < most;
  return size == op->size || op->size == 1 ? size : size - size % op->size;
}

COLD static void add_content(struct capture *capture, const struct op *op, const u8 *pointer,
                             u64 wanted, u8 *slot) {
  bool faulted = false;
  struct span bytes = {pointer, CONTENT_LIMIT + 1};
  if (op->stride || wanted <= CONTENT_LIMIT)
    bytes.size = measure(capture, op, pointer, least(wanted, bytes.size), &faulted);
  if (faulted) return add_value(capture, slot, &pointer, sizeof pointer, BLOB_UNREADABLE);
  if (bytes.size <= CONTENT_LIMIT) {
    struct content content = content_identify(bytes);
    if (!content_store(&content, bytes))
      return add_value(capture, slot, &content, sizeof content, 0);
  }
  process_count_loss(LOSS_CONTENT);
  add_blob(&capture->end, slot, 0, BLOB_CUT);
}

static void capture_elements(struct capture *capture, const struct op *op, const u8 *source,
                             u8 *copy, size_t size, const struct site *outer) {
  struct site site = {source, outer->scope, copy, 0, outer->depth + 1};
  for (size_t at = 0; at < size; at += op->size, site.source += op->size, site.copy += op->size) {
    if (op->flags & OP_OWN_SCOPE) site.scope = site.source;
    capture_ops(capture, plan_at(capture->plan, op->children), &site);
    site.index += !(op->flags & OP_OWN_SCOPE);
  }
}

static void follow(struct capture *capture, const struct op *op, const u8 *pointer, u8 *slot,
                   const struct site *site) {
  u64 wanted = bytes_wanted(capture, op, site);
  if (op->flags & OP_CONTENT) return add_content(capture, op, pointer, wanted, slot);
  size_t room = site->depth < POINTER_DEPTH_LIMIT ? least(BLOB_LIMIT, room_left(capture)) : 0;
  bool faulted = false;
  /* One element past the room shows whether there was more. */
  size_t size = measure(capture, op, pointer, least(wanted, room + op->size), &faulted);
  if (faulted && !size) return add_value(capture, slot, &pointer, sizeof pointer, BLOB_UNREADABLE);
  bool cut = faulted || size > room;
  if (size > room) size = room - room % op->size;
  u8 *copy = capture->end + sizeof(u16);
  copy_foreign(copy, pointer, size);
  add_blob(&capture->end, slot, size, cut ? BLOB_CUT : 0);
  if (op->children) capture_elements(capture, op, pointer, copy, size, site);
}

static u64 selector(const struct capture *capture, const struct op *op, const struct site *site) {
  if (op->code == OP_CHOICE) return operand_value(capture, op->operands[0], site);
  struct operand first_word = {op->from, sizeof(u32), true};
  return operand_value(capture, first_word, &(struct site){.scope = site->source});
}

READS_FOREIGN static void capture_op(struct capture *capture, const struct op *op,
                                     const struct site *site) {
  const u8 *source = site->source + op->from;
  u8 *slot = site->copy + op->to;
  if (op->code == OP_IN_PLACE) {
    if (op->flags & OP_INDIRECT) copy_foreign(slot, source = load_pointer(source), op->size);
    if (op->children) capture_elements(capture, op, source, slot, op->size, site);
    return;
  }
  const u8 *pointer = NULL;
  if (op->code != OP_CHOICE || op->flags & OP_PARAMETER) {
    pointer = load_pointer(source);
    *(loose16 *)slot = pointer ? REFERENCE_NOT_READ : REFERENCE_NULL;
    if (!pointer || (capture->failed && op->flags & OP_ONLY_ON_SUCCESS)) return;
  }
  if (op->code == OP_POINTER) return follow(capture, op, pointer, slot, site);
  capture_ops(capture, choose(capture->plan, op, selector(capture, op, site)),
              &(struct site){source, site->scope, slot, site->index, site->depth});
}

u8 *capture_parameter(const struct plan *plan, const struct stack *stack, const struct op *op,
                      const u8 *frame, u8 *part, u8 *end, bool failed) {
  struct capture capture = {plan, stack, end, part + PART_LIMIT, failed};
  capture_op(&capture, op, &(struct site){frame, frame, part, 0, 0});
  return capture.end;
}
