/* HIP keeps each thread's last error, which is the only result that a <<<>>> launch has. */
#include "faults/skip.h"
#include "hooks/library.h"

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
  const struct library *library = library_at(hook->layer->api, (uintptr_t)hook->target);
  if (!library) return;
  struct object object = object_read(library->map);
  const ElfW(Sym) *symbol = object_definition(&object, "hipGetLastError");
  if (!symbol) return;
  void *address = object_address(&object, symbol);
  int (*take)(void) = hook_of_stub(address) ? hook_of_stub(address)->target : address;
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
