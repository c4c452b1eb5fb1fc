/* Faults and callbacks may come and go while the program runs. */
#include "faults/roles.h"

void observers_refresh(void) {
  for (unsigned i = 1; i < HOOK_COUNT; i++) {
    struct hook *hook = (struct hook *)hook_of_stub(hook_stubs + i * STUB_SIZE);
    if (!hook->layer) break;
    __atomic_store_n(&hook->observers, observers_wanting(hook->layer, hook->function),
                     __ATOMIC_RELEASE);
  }
}
