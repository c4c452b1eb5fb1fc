/* Commands whose times have not been read yet. Any thread adds to a queue's list, and one at a
 * time harvests it. Nothing here waits for another thread, or for the device. */
#pragma once
#include "device/queues.h"

/* A pool's commands keep their events for the next use. Pool 0 is for those that keep none. */
#define POOL_LIMIT 65

struct command {
  void *event, *start_event;
  u64 index; /* with `lane`, the call that submitted it */
  u32 lane, next;
  u8 pool;
  bool is_shared; /* the program has the event too */
  bool is_watched;
};

/* What a visitor says of a command. */
enum verdict { COMMAND_RUNNING, COMMAND_KEPT, COMMAND_OVER };
typedef enum verdict visitor(struct queue *queue, struct command *command, void *data);

/* NULL if too many are pending. */
struct command *command_take(unsigned pool);
void command_give_back(struct command *command);
/* The events of the commands in the pools are no longer valid. */
void pools_forget(void);

void pending_add(struct queue *queue, struct command *command);
u32 pending_count(const struct queue *queue);
/* Whether so many were added that the queue should be harvested, though nobody has waited. */
bool pending_is_due(const struct queue *queue);
/* Oldest first. Unless `thorough`, it stops where running commands suggest that the rest are too.
 * False if another thread is visiting: that one then harvests again. */
bool pending_visit(struct queue *queue, bool thorough, visitor *visit, void *data);
/* Whether a visit was turned away since this was last asked. */
bool pending_was_missed(struct queue *queue);
