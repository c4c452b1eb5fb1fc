/* Times commands by the events of OpenCL and Unified Runtime. */
#pragma once
#include "device/harvest.h"

visitor event_read;
/* The queue that a call names, or NULL. */
struct queue *queue_argument(const struct observed *observed);
/* The queue that an event came from, or NULL. Call it among own calls. */
struct queue *queue_of_event(const struct runtime *runtime, void *event);

void events_before_enqueue(struct observed *observed);
void events_after_enqueue(struct observed *observed);
/* The innermost recorded call around this one, or NULL. `*slot` starts as the call's own. */
const struct open_call *enclosing_call(const struct call *call, u32 *slot);
struct timing *timing_in(const struct observed *observed, const struct call *other);

/* Has the runtime say when each pending event ends, so that it is released then. OpenCL only. */
visitor event_watch;
/* Releases a pending event, timed or not. With `data`, not one that the program has too. */
visitor event_let_go;
