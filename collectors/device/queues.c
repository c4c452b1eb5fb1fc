#include "device/queues.h"

#include <string.h>

#include "device/pending.h"
#include "trace/process.h"

/* Entries of released queues are kept up to this many, since their events may still be asked. */
#define KEPT 256

struct queue queues[QUEUE_LIMIT];
static u64 keys[QUEUE_LIMIT];
static unsigned claimed, next_to_reuse;

unsigned queues_count(void) { return __atomic_load_n(&claimed, __ATOMIC_ACQUIRE); }

static unsigned vacancy(void) {
  for (unsigned tried = 0; tried < claimed; tried++) {
    unsigned i = next_to_reuse++ % claimed;
    if ((claimed >= KEPT || !keys[i]) &&
        !__atomic_load_n(&queues[i].references, __ATOMIC_ACQUIRE) && !pending_count(&queues[i]))
      return i;
  }
  return claimed;
}

struct queue *queue_claim(const struct runtime *runtime, u64 clock) {
  u64 mask = process_lock(&process->queues_lock);
  unsigned i = vacancy();
  struct queue *queue = i < QUEUE_LIMIT ? &queues[i] : NULL;
  if (queue) {
    __atomic_store_n(&keys[i], 0, __ATOMIC_RELAXED);
    /* Other threads may be looking at the entry, so it is never without a runtime. */
    queue->runtime = runtime;
    memset(&queue->clock, 0, sizeof *queue - offsetof(struct queue, clock));
    queue->clock = clock;
    queue->references = 1;
    if (i == claimed) __atomic_store_n(&claimed, i + 1, __ATOMIC_RELEASE);
  }
  process_unlock(&process->queues_lock, mask);
  return queue;
}

void queue_publish(struct queue *queue, u64 key) {
  u64 mask = process_lock(&process->queues_lock);
  for (struct queue *earlier; (earlier = queue_find(key));) {
    __atomic_store_n(&keys[earlier - queues], 0, __ATOMIC_RELAXED);
    __atomic_store_n(&earlier->references, 0, __ATOMIC_RELEASE);
  }
  if (queue) __atomic_store_n(&keys[queue - queues], key, __ATOMIC_RELEASE);
  process_unlock(&process->queues_lock, mask);
}

struct queue *queue_find(u64 key) {
  for (unsigned i = 0, count = queues_count(); i < count; i++)
    if (__atomic_load_n(&keys[i], __ATOMIC_ACQUIRE) == key) return &queues[i];
  return NULL;
}
