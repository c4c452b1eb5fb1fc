/* Whether the application's memory can be read. A runtime rejects many a bad pointer without
 * touching it, and a tracer that installs no signal handler must not touch it either. */
#pragma once
#include "base.h"

/* The part of this thread's stack that is known to be mapped. */
struct stack {
  uintptr_t low, size;
  uintptr_t floor; /* a stack pointer below this is on some other stack */
};

/* The heap below the program break is always mapped too. Anything else costs a system call. */
extern uintptr_t heap_start HIDDEN;
extern const volatile uintptr_t *heap_end HIDDEN;

void stack_find(struct stack *stack, bool is_main_thread);
void stack_extend(struct stack *stack, uintptr_t position);
size_t memory_probe(const u8 *start, size_t size);

INLINE bool stack_holds(const struct stack *stack, const void *address) {
  return (uintptr_t)address - stack->low < stack->size;
}

INLINE void stack_reach(struct stack *stack, const void *position) {
  if (unlikely((uintptr_t)position < stack->low) && (uintptr_t)position >= stack->floor)
    stack_extend(stack, (uintptr_t)position);
}

/* An array that runs past a page never is: programs put guard pages in their stacks and heaps. */
INLINE bool memory_is_trusted(const struct stack *stack, const u8 *start, size_t size) {
  uintptr_t at = (uintptr_t)start;
  return likely(size <= sizeof(u32) || at % GRAIN + size <= GRAIN) &&
         (likely(stack_holds(stack, start)) ||
          (at >= heap_start && at <= *heap_end - size && *heap_end));
}

/* How many of the first `size` bytes can be read. */
INLINE size_t memory_readable(const struct stack *stack, const u8 *start, size_t size) {
  return memory_is_trusted(stack, start, size) ? size : memory_probe(start, size);
}

/* The bytes before the first zero element, looking every `stride` bytes, up to `most`. Sets
 * `*faulted` if unreadable memory came first. */
size_t memory_until_zero(const struct stack *stack, const u8 *start, size_t most, unsigned element,
                         unsigned stride, bool *faulted);
