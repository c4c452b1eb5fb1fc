/* HIP keeps each thread's last error, which is the only result that a <<<>>> launch has. */
#include "faults/skip.h"

static __thread int32_t unseen_error __attribute__((tls_model("initial-exec")));

bool last_error_is_asked_by(const struct plan *plan, unsigned index) {
  return fault_role(plan, index)->flags & (FAULT_TAKES_ERROR | FAULT_PEEKS_ERROR);
}

/* The runtime's own is cleared, so that any it has later is the newer one. */
void last_error_set(const struct observed *observed) {
  const struct hook *hook = observed->hook;
  if (strcmp(hook->layer->api->name, "hip") ||
      fault_role_of(hook)->flags & (FAULT_TAKES_ERROR | FAULT_PEEKS_ERROR))
    return;
  unseen_error = observed->status;
  int (*take)(void) = function_beside(hook, "hipGetLastError");
  if (!take) return;
  struct call guard;
  own_calls_begin(&guard, hook);
  take();
  own_calls_end(&guard);
}

void last_error_answer(struct observed *observed) {
  u8 flags = fault_role_of(observed->hook)->flags;
  if (!(flags & (FAULT_TAKES_ERROR | FAULT_PEEKS_ERROR))) return;
  if (!observed->status) observed->status = unseen_error;
  if (flags & FAULT_TAKES_ERROR) unseen_error = 0;
}
