/* Calls back into the program. They are never made under the model's lock. */
#pragma once
#include "mock/call.h"

struct callback {
  void *function;
  u64 data;
  /* A letter for each parameter: handle, status, data, or the number and the list of pointers. */
  const char *takes;
};

struct notice {
  struct notice *next;
  struct callback callback;
  struct object *held;
  u64 handle, count, list;
  int32_t status;
};

void notice_deliver(const struct notice *notice);
/* Moves a list to those that the next `model_unlock` delivers. */
void notices_make_due(struct notice **list);
/* Has a thread of the mock's own run host tasks and event callbacks when their time comes. */
void worker_wake(void);

struct notify {
  struct callback callback;
  enum { NOW, ON_COMPLETION, ON_DESTRUCTION } when;
  int32_t status;
};
bool notify(struct call *call, const struct notify *request);
