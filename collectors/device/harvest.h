/* Reads the times of finished commands into the trace. */
#pragma once
#include "device/pending.h"

/* As urtrace/analysis/command_marks.py reads them. */
enum outcome { OUTCOME_TIMED, OUTCOME_UNTIMED, OUTCOME_NO_WORK };

/* On the device's clock. `queued` is 0 if the runtime does not say. */
struct times {
  u64 clock, queued, start, end;
};

/* A command counts as lost from its submission until it is timed, so a kill cannot hide one. */
void untimed_add(int64_t count);
void mark_command(const struct command *command, enum outcome outcome, struct times times);
/* For a call whose command never becomes pending. */
void mark_call(const struct call *call, enum outcome outcome);
void command_submit(struct queue *queue, struct command *command, const struct call *call);

/* A runtime may hold an event's lock while it runs a callback, so nothing is harvested there. */
bool harvest_is_in_callback(void);
void harvest_queue(struct queue *queue, bool thorough);
/* Every queue of the hook's API. `finished` may be NULL. */
void harvest_all(const struct hook *hook, const struct queue *finished);
/* Visits every command of a queue, with the visitor's calls kept out of the trace. NULL reads them.
 * It is for what cannot be left until later, so it lets another thread's visit end first. */
void harvest_visit(struct queue *queue, visitor *visit, void *data);
/* Call once the runtime has started, so that this runs before the runtime's own exit handlers. */
void harvest_at_exit(void);
