/* The trace's spare counters, for a process that has no file of its own there. They are mapped as
 * soon as a runtime loads, and forked children inherit that, so they stay within reach after a
 * change of user or of root directory. Both functions need the process's lock. */
#pragma once
#include "trace/format.h"

/* NULL if they have never been within reach. */
struct process_header *spare_header(void);
/* Call when the trace's path has just been written to. If it leads to another directory than it
 * did, the earlier one is told so. */
void spare_follow_trace(void);
