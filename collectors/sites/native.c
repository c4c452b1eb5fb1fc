/* The unwinder takes about a microsecond a frame, so it only teaches: a frame that returns to a
 * given address has the same size each time, and later walks step by that. */
#include "sites/native.h"

#include <unwind.h>

#include "call/lane.h"
#include "sites/cache.h"
#include "sites/modules.h"

#define FRAME_LIMIT 48
/* A step holds the frame's size above how far below its end the return address lies. */
#define STEP_SHIFT 24
#define UNSTEADY 1 /* its size varies */
#define DEAD_END 2 /* the unwinder gets no further */

extern const u8 __ehdr_start[] HIDDEN, __etext[] HIDDEN;

static struct cache keys, steps;

INLINE u64 cache_key(uintptr_t address) { return hash_pair(address, module_generation); }

/* Odd outside the runtimes. */
u64 native_key(uintptr_t address) {
  u64 key = cache_get(&keys, cache_key(address));
  if (likely(key)) return key;
  const struct module *module = module_at(address);
  bool is_ours = address >= (uintptr_t)__ehdr_start && address < (uintptr_t)__etext;
  key = (module ? hash_pair(module->key, address - module->bias) : 0) | 3;
  return cache_put(&keys, cache_key(address), key ^ (is_ours || (module && module->is_runtime)));
}

INLINE bool is_outside(uintptr_t address) { return native_key(address) & 1; }

struct walk {
  uintptr_t address, stack; /* where a frame continues, and its stack pointer there */
  uintptr_t from;           /* the frames below this are the walk's own */
  unsigned frames;
};

READS_FOREIGN static void learn(const struct walk *walk, uintptr_t address, uintptr_t stack) {
  u64 size = stack - walk->stack, below = sizeof address;
  while (below <= size && size < MIB && *(const uintptr_t *)(stack - below) != address)
    below += sizeof address;
  u64 step = below <= size && size < MIB ? size << STEP_SHIFT | below : UNSTEADY;
  u64 known = cache_get(&steps, cache_key(walk->address));
  cache_put(&steps, cache_key(walk->address), known && known != step ? UNSTEADY : step);
}

static _Unwind_Reason_Code visit(struct _Unwind_Context *context, void *argument) {
  struct walk *walk = argument;
  uintptr_t address = _Unwind_GetIP(context), stack = _Unwind_GetCFA(context);
  if (stack < walk->from) return _URC_NO_REASON;
  if (!address) return _URC_END_OF_STACK;
  if (walk->frames++) learn(walk, address, stack);
  walk->address = address;
  walk->stack = stack;
  return is_outside(address) || walk->frames == FRAME_LIMIT ? _URC_END_OF_STACK : _URC_NO_REASON;
}

COLD static uintptr_t unwind(uintptr_t from) {
  struct walk walk = {.from = from};
  _Unwind_Backtrace(visit, &walk);
  if (!walk.frames || is_outside(walk.address)) return walk.address;
  if (walk.frames < FRAME_LIMIT) cache_put(&steps, cache_key(walk.address), DEAD_END);
  return 0;
}

READS_FOREIGN __attribute__((noinline)) static uintptr_t leave_runtimes(const struct stack *known) {
  uintptr_t address = (uintptr_t)__builtin_return_address(0);
  uintptr_t from = (uintptr_t)__builtin_dwarf_cfa(), stack = from;
  for (unsigned frames = 0; frames < FRAME_LIMIT; frames++) {
    u64 step = cache_get(&steps, cache_key(address));
    if (step == DEAD_END) return 0;
    /* A frame of another size than before leads to a word that is no known return address. */
    if (!step && cache_get(&keys, cache_key(address)) & 1) return address;
    stack += step >> STEP_SHIFT;
    const u8 *slot = (const u8 *)stack - step % (1 << STEP_SHIFT);
    if (step <= UNSTEADY || memory_readable(known, slot, sizeof address) < sizeof address) break;
    address = *(const uintptr_t *)slot;
  }
  address = unwind(from);
  __asm__ volatile(""); /* no tail call: the unwinder must pass through this frame */
  return address;
}

uintptr_t native_site(const struct observed *observed) {
  uintptr_t caller = observed->target ? observed->frame->return_address : 0;
  if (caller && is_outside(caller)) return caller;
  struct stack known = own_lane ? own_lane->stack : (struct stack){0};
  uintptr_t outside = leave_runtimes(&known);
  return outside ? outside : caller;
}
