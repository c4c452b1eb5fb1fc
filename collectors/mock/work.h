/* The verbs that put work on a queue, wait for it, or record it for later. */
#pragma once
#include "mock/schedule.h"

struct work {
  enum action action;
  u32 command_type;
  u64 queue, into, replays; /* `into` a command buffer or graph instead of a queue */
  bool has_queue, blocks, is_barrier, is_always_timed;
  const u64 *waits;
  u64 wait_count, waits_for;
  u64 *event, start_event, end_event; /* a new event, and events that exist */
  u32 *sync_point;
  u64 resets, *stamp;
  const u64 *lists; /* to execute */
  u64 list_count;

  struct place to, from;
  u64 width, height, depth;
  bool in_bytes; /* even in an image */
  const void *pattern;
  u64 pattern_size, value; /* with no pattern, the value's low bytes */
  u64 *mapped, *mapped_row_pitch, *mapped_slice_pitch;

  const u64 *sizes, *group_sizes; /* or else their products: */
  u64 dimensions, items, group_items;

  struct callback callback;
  const u64 *pointers;
  u64 pointer_count;
};
bool work(struct call *call, const struct work *request);

/* Waits for the events, or else for the call's subject: an event, a queue or a device. */
struct await {
  const u64 *events;
  u64 count;
  bool only_polls, whole_device;
  u64 patience; /* nanoseconds, or 0 for no limit */
};
bool await(struct call *call, const struct await *request);
bool wait_for(struct call *call, struct object *object, bool only_polls);

struct set_up_queue {
  bool is_timed, is_unordered, waits_for_default, is_synchronous, is_list;
};
bool set_up_queue(struct call *call, const struct set_up_queue *request);

struct set_up_event {
  bool is_timed, is_user, is_latch, is_signalled;
  u32 command_type;
};
bool set_up_event(struct call *call, const struct set_up_event *request);

struct complete {
  int32_t status;
};
bool complete(struct call *call, const struct complete *request);

/* The host signals an event that is a latch. */
struct set_latch {
  bool is_signalled;
};
bool set_latch(struct call *call, const struct set_latch *request);

struct elapsed {
  u64 start, end;
  float *milliseconds;
};
bool elapsed(struct call *call, const struct elapsed *request);

struct capture {
  bool begins;
  u64 into, *graph;
};
bool capture(struct call *call, const struct capture *request);
/* The graph that a queue's work goes into at present, or null. */
struct object *queue_capture(const struct object *queue);
struct object *event_capture(const struct object *event);
void capture_join(struct object **member, struct object *graph);

/* Gives the new object the commands of another. */
struct duplicate {
  u64 source;
};
bool duplicate(struct call *call, const struct duplicate *request);
struct clear_list {
  bool unused;
};
bool clear_list(struct call *call, const struct clear_list *request);
/* Submits the commands of the lists with their own events, between the two halves of `whole`. */
bool lists_execute(const struct work *request, struct command *whole);
bool recording_add(struct call *call, struct object *into, const struct command *command);
