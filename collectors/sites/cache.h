/* A map from words to words that any thread or signal handler may use, and that may forget. A torn
 * entry fails its check, so it needs no lock. */
#pragma once
#include "base.h"

#define CACHE_BITS 12
#define CACHE_WAYS 4

struct cache {
  struct cache_entry {
    u64 check, value;
  } sets[1 << CACHE_BITS][CACHE_WAYS];
};

INLINE u64 hash_pair(u64 a, u64 b) {
  __uint128_t product = (__uint128_t)(a ^ 0x243f6a8885a308d3) * (b ^ 0x9e3779b97f4a7c15);
  return (u64)product ^ (u64)(product >> 64);
}

/* Keys are hashes. Returns 0 if there is no value. */
INLINE u64 cache_get(const struct cache *cache, u64 key) {
  const struct cache_entry *set = cache->sets[key >> (64 - CACHE_BITS)];
  for (unsigned way = 0; way < CACHE_WAYS; way++) {
    u64 value = __atomic_load_n(&set[way].value, __ATOMIC_RELAXED);
    if ((__atomic_load_n(&set[way].check, __ATOMIC_RELAXED) ^ value) == key) return value;
  }
  return 0;
}

INLINE u64 cache_put(struct cache *cache, u64 key, u64 value) {
  struct cache_entry *set = cache->sets[key >> (64 - CACHE_BITS)];
  unsigned way = 0;
  while (way < CACHE_WAYS && set[way].value && (set[way].check ^ set[way].value) != key) way++;
  struct cache_entry *entry = &set[way < CACHE_WAYS ? way : counter_ticks() / 8 % CACHE_WAYS];
  __atomic_store_n(&entry->value, value, __ATOMIC_RELAXED);
  __atomic_store_n(&entry->check, key ^ value, __ATOMIC_RELAXED);
  return value;
}
