/* A hook ties one stub of the trampoline to a target and to the plan for its arguments. */
#pragma once
#include "arch/offsets.h"
#include "hooks/layer.h"

struct hook {
  void *target;
  const struct function *function;
  const struct layer *layer;
  u16 number;
  u8 mode, stack_words;
  u16 observers; /* a bit for each */
  bool is_plain; /* it has a certain signature, a returned status and no actions */
};
_Static_assert(sizeof(struct hook) == HOOK_SIZE, "hook");
_Static_assert(offsetof(struct hook, stack_words) == HOOK_STACK_WORDS, "hook");

/* Both return what to call in place of `target`: a stub, or `target` itself if it is left out.
 * Asking again gives the same stub. A `key` other than 0 names the hook in place of its target,
 * so that a library loaded again and again at new addresses keeps its stubs. */
void *hook_by_index(const struct layer *layer, unsigned index, void *target, u64 key);
void *hook_by_name(const struct layer *layer, const char *name, void *target, u64 key);
/* For a function that the runtime looked up. If it is also exported, it keeps that name and stub:
 * hipGetProcAddress answers one name with different versions of a function. */
void *hook_looked_up(const struct layer *layer, const char *name, void *target);
/* For a function that is not in the spec, and only runs its actions. */
void *hook_for_actions(const struct layer *layer, const struct function *function, void *target);
/* NULL if the address is not a stub. */
const struct hook *hook_of_stub(const void *address);
