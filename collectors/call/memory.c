#include "call/memory.h"

#include <errno.h>

#define DEEPEST_STACK (64 * MIB)

static const uintptr_t no_heap;
uintptr_t heap_start;
const volatile uintptr_t *heap_end = &no_heap;

extern void *__libc_stack_end;

/* The kernel reads the new mask before it rejects the operation: the cheapest call that reads. */
static bool page_is_readable(uintptr_t page) {
  return page && SYS(rt_sigprocmask, -1, page, NULL, sizeof(u64)) != -EFAULT;
}

size_t memory_probe(const u8 *start, size_t size) {
  uintptr_t at = (uintptr_t)start, page = at - at % GRAIN;
  size_t readable = 0;
  for (; readable < size && page_is_readable(page); page += GRAIN) readable = page + GRAIN - at;
  return least(readable, size);
}

/* glibc keeps a thread's descriptor at the top of its stack. */
void stack_find(struct stack *stack, bool is_main_thread) {
  uintptr_t top = (uintptr_t)(is_main_thread ? __libc_stack_end : __builtin_thread_pointer());
  *stack = (struct stack){top, 0, top - least(top, DEEPEST_STACK)};
}

void stack_extend(struct stack *stack, uintptr_t position) {
  uintptr_t low = stack->low - stack->low % GRAIN;
  while (low > position && page_is_readable(low - GRAIN)) low -= GRAIN;
  if (low <= position)
    *stack = (struct stack){low, stack->size + (stack->low - low), stack->floor};
  else
    stack->floor = low;
}

INLINE bool has_zero_byte(u64 word) {
  return (word - 0x0101010101010101) & ~word & 0x8080808080808080;
}

READS_FOREIGN size_t memory_until_zero(const struct stack *stack, const u8 *start, size_t most,
                                       unsigned element, unsigned stride, bool *faulted) {
  size_t at = 0;
  while (at + element <= most) {
    size_t rest_of_page = GRAIN - (uintptr_t)(start + at) % GRAIN;
    size_t wanted = greatest(element, least(most - at, rest_of_page)), end = at + wanted;
    if ((*faulted = memory_readable(stack, start + at, wanted) < wanted)) break;
    if (stride == 1)
      while (at + 8 <= end && !has_zero_byte(*(const volatile loose64 *)(start + at))) at += 8;
    for (; at + element <= end; at += stride)
      if (element == 1 ? !start[at] : !load_integer(start + at, element)) return at;
  }
  /* A last key may have been readable while its value is not. */
  at = least(at, most);
  if (stride == element) return at;
  size_t readable = memory_readable(stack, start, at);
  return readable - readable % element;
}
