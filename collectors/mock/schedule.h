/* Commands on the simulated clock. One whose turn can be worked out takes effect at once, and its
 * event completes when the clock gets there. One behind a user event or a host task is pending. */
#pragma once
#include "mock/memory.h"
#include "mock/notice.h"

enum action { MARK, KERNEL, COPY, FILL, MAP, UNMAP, HOST, REPLAY, OTHER };

struct dependency {
  struct object *event;
  u64 generation; /* HIP records into an event again and again */
};

struct command {
  struct command *next;
  enum action action;
  bool follows_all, leads_all;           /* on a queue that is out of order */
  struct object *queue, *opens, *closes; /* the events that get its start and its end */
  struct object *resets;
  u64 *stamp; /* gets the device's time */
  struct transfer transfer;
  u64 items, ready;
  int32_t failure;
  struct notice task;
  const void *payload; /* a pattern, or what the task takes */
  u64 payload_size;
  u8 pixel[16];
  struct dependency *dependencies;
  u64 dependency_count;
};

/* A copy on the heap, which holds every object that it names. */
struct command *command_keep(const struct command *command);
void command_drop(struct command *command);
void command_apply(const struct command *command);
void recording_clear(struct recording *recording);

bool schedule_submit(struct command *command);
/* After an event has got its time from outside. */
void schedule_settle(void);
/* Returns when the next host task is due, or 0. */
u64 schedule_run_host_tasks(void);
/* Whether a queue or a device has commands left. `until` is when they end, or 0 if not known. */
bool schedule_is_busy(const struct object *object, u64 *until);

/* Before a command that will complete it is submitted, or to reset a latch. */
INLINE void event_reopen(struct event *event) {
  event->submitted = (event->is_latch ? event->scheduled : event->submitted) + 1;
}

INLINE bool event_is_complete(const struct event *event, u64 now) {
  return event->scheduled == event->submitted && event->end <= now;
}
