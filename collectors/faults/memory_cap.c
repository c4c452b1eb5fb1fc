#include "faults/memory_cap.h"

#include "faults/roles.h"
#include "trace/files.h"

#define SLOT_BITS 20
#define WINDOW 64

/* An allocation lies in a window of slots, so a slot can simply be cleared. */
static struct allocation {
  u64 key, bytes, references;
} *allocations;
static u64 totals[3];

/* Each layer counts for itself: one buffer is an object of both Unified Runtime and OpenCL. */
static unsigned account(const struct observed *observed) {
  char letter = *observed->hook->layer->api->name;
  return letter == 'u' ? 0 : letter == 'o' ? 1 : 2;
}

static u64 bytes_asked(const struct observed *observed) {
  const struct fault_role *role = fault_role_of(observed->hook);
  u64 rows = role->rows == NO_PARAMETER ? 1 : word_argument(observed, role->rows), bytes;
  return __builtin_mul_overflow(word_argument(observed, role->size), rows, &bytes) ? UINT64_MAX
                                                                                   : bytes;
}

static struct allocation *window_of(u64 key) {
  struct allocation *table = __atomic_load_n(&allocations, __ATOMIC_ACQUIRE), *none = NULL;
  if (!table && (table = pages_allocate(((1 << SLOT_BITS) + WINDOW) * sizeof *table)) &&
      !__atomic_compare_exchange_n(&allocations, &none, table, false, __ATOMIC_ACQ_REL,
                                   __ATOMIC_ACQUIRE))
    table = none;
  return table ? table + (key * 0x9e3779b97f4a7c15 >> (64 - SLOT_BITS)) : NULL;
}

static u64 key_of(const struct observed *observed, u64 address) {
  return address ^ (u64)account(observed) << 54;
}

bool memory_reserve(const struct observed *observed, u64 cap) {
  u64 *total = &totals[account(observed)], bytes = bytes_asked(observed);
  u64 used = __atomic_load_n(total, __ATOMIC_RELAXED);
  do
    if (bytes > cap || used > cap - bytes) return false;
  while (!__atomic_compare_exchange_n(total, &used, used + bytes, true, __ATOMIC_RELAXED,
                                      __ATOMIC_RELAXED));
  *observed->scratch = bytes;
  return true;
}

static bool remember(u64 key, u64 bytes) {
  struct allocation *slot = window_of(key);
  for (unsigned i = 0; slot && i < WINDOW; i++, slot++) {
    u64 free = 0;
    if (__atomic_compare_exchange_n(&slot->key, &free, key, false, __ATOMIC_ACQ_REL,
                                    __ATOMIC_RELAXED))
      return slot->bytes = bytes, slot->references = 1;
  }
  return false;
}

void memory_allocated(const struct observed *observed) {
  u8 place = fault_role_of(observed->hook)->memory;
  u64 bytes = *observed->scratch, address = 0;
  if (bytes && !observed->status)
    address = place == RETURNED ? observed->frame->result[0]
                                : application_word(word_argument(observed, place));
  if (!address || !remember(key_of(observed, address), bytes))
    __atomic_sub_fetch(&totals[account(observed)], bytes, __ATOMIC_RELAXED);
}

static void follow(const struct observed *observed, u64 address, enum memory_effect effect) {
  u64 key = key_of(observed, address);
  struct allocation *slot = address ? window_of(key) : NULL;
  for (unsigned i = 0; slot && i < WINDOW; i++, slot++) {
    if (__atomic_load_n(&slot->key, __ATOMIC_ACQUIRE) != key) continue;
    u64 change = effect == MEMORY_RETAINS ? 1 : UINT64_MAX;
    if (__atomic_add_fetch(&slot->references, change, __ATOMIC_ACQ_REL)) return;
    __atomic_sub_fetch(&totals[account(observed)], slot->bytes, __ATOMIC_RELAXED);
    return __atomic_store_n(&slot->key, 0, __ATOMIC_RELEASE);
  }
}

void memory_follow(const struct observed *observed) {
  const struct fault_role *role = fault_role_of(observed->hook);
  u64 given = word_argument(observed, role->memory);
  if (!(role->flags & FAULT_MEMORY_IS_LIST)) return follow(observed, given, role->effect);
  u32 count = (u32)word_argument(observed, role->size);
  for (u32 i = 0; i < count && application_can_read((u64 *)given + i, sizeof(u64)); i++)
    follow(observed, application_word(given + 8ull * i), role->effect);
}
