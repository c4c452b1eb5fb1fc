/* What each function means for device timing, as urtrace/record/plan_device.py wrote it. */
#pragma once
#include "call/observer.h"

enum device_api { DEVICE_OPENCL, DEVICE_UR, DEVICE_HIP };

/* OpenCL and Unified Runtime have the same queries under different numbers. */
struct dialect {
  u32 api;
  u32 profiling, out_of_order, without_events; /* queue flags */
  u32 queue_flags, event_queue, event_type, event_status, event_references;
  u32 queued, start, end, no_profiling;
  u32 timestamp_command, queue_properties_type;
  u32 queue_references, context_references, memory_references;
  u32 event_table; /* the first event function's slot in a handle's dispatch table */
};

enum role_kind {
  ROLE_NONE,
  ROLE_COMMAND,
  ROLE_ORDERING, /* a marker or barrier: timed only if it is how a layer above did its command */
  ROLE_CREATE_QUEUE,
  ROLE_RETAIN_QUEUE,
  ROLE_RELEASE_QUEUE,
  ROLE_CHANGE_QUEUE,
  ROLE_QUEUE_INFO,
  ROLE_EVENT_INFO,
  ROLE_PROFILING_INFO,
  ROLE_WAIT,
  ROLE_RELEASE_MEMORY,
  ROLE_RELEASE_CONTEXT,
  ROLE_SET_DESTRUCTOR,
  ROLE_CLOSE,
  ROLE_WRAP_CONTEXT,
  ROLE_NATIVE_CONTEXT, /* inside ROLE_WRAP_CONTEXT, it shows that OpenCL lies beneath */
  ROLE_BEGIN_CAPTURE,
  ROLE_END_CAPTURE,
  ROLE_TAKE_ERROR,
  ROLE_PEEK_ERROR,
  ROLE_OWNER_INFO, /* of something that an event can keep alive */
  ROLE_KINDS,
};

enum role_flag { ROLE_PER_THREAD = 1, ROLE_BY_LIST = 2, ROLE_ADOPTS = 4, ROLE_MANY_QUEUES = 8 };

#define ABSENT 0xff

/* All but the first two and `queue_offset` are positions of parameters, or ABSENT. */
struct role {
  u8 kind, flags;
  u8 queue, queue_offset; /* with an offset, the parameter points to where the queue is */
  u8 event, blocking, properties, device;
};

/* The observer's scratch words. */
struct timing {
  struct queue *queue;
  void *taken;             /* an event, a pending command or a size, written for us */
  const struct call *call; /* the outermost call that submits this command, if it is timed */
  bool is_beneath;         /* the OpenCL layer has dealt with this call */
  bool is_hidden;          /* its answer must be replaced, or its work is only being captured */
  bool reaches_runtime;
};

INLINE const struct dialect *dialect_of(const struct layer *layer) {
  return plan_at(layer->plan, layer->plan->device);
}

INLINE const struct role *role_in(const struct layer *layer, const struct function *function) {
  static const struct role none;
  const struct role *roles = (const struct role *)(dialect_of(layer) + 1);
  return layer->plan->device_size ? roles + function_index(layer->plan, function) : &none;
}

INLINE const struct role *role_of(const struct hook *hook) {
  return role_in(hook->layer, hook->function);
}

INLINE struct timing *timing_of(const struct observed *observed) {
  return (struct timing *)observed->scratch;
}
