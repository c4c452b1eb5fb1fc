#include "device/queues.h"

#include "device/pending.h"

/* Entries of released queues are kept up to this many, since their events may still be asked. */
#define KEPT 256

struct queue queues[QUEUE_LIMIT];
static u64 keys[QUEUE_LIMIT];
static unsigned claimed, next_to_reuse;

unsigned queues_count(void) {
  return (unsigned)least(__atomic_load_n(&claimed, __ATOMIC_RELAXED), QUEUE_LIMIT);
}

static struct queue *reuse(unsigned count) {
  for (unsigned tried = 0; tried < count; tried++) {
    unsigned i = __atomic_fetch_add(&next_to_reuse, 1, __ATOMIC_RELAXED) % count;
    int32_t none = 0;
    if ((count < KEPT && keys[i]) || !queues[i].runtime || pending_count(&queues[i]) ||
        !__atomic_compare_exchange_n(&queues[i].references, &none, 1, false, __ATOMIC_ACQUIRE,
                                     __ATOMIC_RELAXED))
      continue;
    __atomic_store_n(&keys[i], 0, __ATOMIC_RELAXED);
    queues[i] = (struct queue){.runtime = queues[i].runtime, .references = 1};
    return &queues[i];
  }
  return NULL;
}

struct queue *queue_claim(void) {
  unsigned count = queues_count();
  struct queue *queue = reuse(count);
  if (queue || count == QUEUE_LIMIT) return queue;
  unsigned i = __atomic_fetch_add(&claimed, 1, __ATOMIC_RELAXED);
  if (i >= QUEUE_LIMIT) return NULL;
  queues[i].references = 1;
  return &queues[i];
}

void queue_publish(struct queue *queue, u64 key) {
  for (struct queue *earlier; (earlier = queue_find(key));) {
    __atomic_store_n(&keys[earlier - queues], 0, __ATOMIC_RELAXED);
    __atomic_store_n(&earlier->references, 0, __ATOMIC_RELEASE);
  }
  if (queue) __atomic_store_n(&keys[queue - queues], key, __ATOMIC_RELEASE);
}

struct queue *queue_find(u64 key) {
  for (unsigned i = 0, count = queues_count(); i < count; i++)
    if (__atomic_load_n(&keys[i], __ATOMIC_ACQUIRE) == key) return &queues[i];
  return NULL;
}
