/* The queues and streams that the program has made. An entry outlives its queue, as events do,
 * and a forked child inherits it. */
#pragma once
#include "device/runtime.h"

#define QUEUE_LIMIT 4096
#define PROPERTY_WORDS 16

enum queue_timing {
  QUEUE_UNTIMED,
  QUEUE_TIMED,
  QUEUE_TIMED_BENEATH, /* by the OpenCL layer */
};

struct queue {
  const struct runtime *runtime;
  u64 clock; /* the device */
  void *context;
  int32_t references;
  u8 timing;
  bool is_forced; /* the program did not ask for profiling */
  bool is_in_order, is_capturing;
  bool is_made_by_list;
  u8 given_words;
  u64 given[PROPERTY_WORDS], passed[PROPERTY_WORDS + 2]; /* its properties, and the runtime's */
};

extern struct queue queues[QUEUE_LIMIT] HIDDEN;

#define FOR_EACH_QUEUE(queue) \
  for (struct queue *queue = queues, *end = queue + queues_count(); queue < end; queue++)

unsigned queues_count(void);
/* A blank entry with one reference, or NULL. */
struct queue *queue_claim(const struct runtime *runtime, u64 clock);
/* From now on, `key` finds this entry and no earlier one. With no entry, it finds none. */
void queue_publish(struct queue *queue, u64 key);
struct queue *queue_find(u64 key);

/* The layers can use one address for their own objects, at different times. */
INLINE u64 queue_key(const struct hook *hook, const void *handle) {
  return (u64)handle ^ (u64)(dialect_of(hook->layer)->api + 1) << 62;
}
