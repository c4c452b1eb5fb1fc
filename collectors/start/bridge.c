/* liburtrace-bridge.so: the names that runtimes and programs look for in a tool. The collector
 * lives in a namespace of its own, and points these symbols at itself as this library loads. */
#include "base.h"

EXPORT void xptiTraceInit(void) {}
EXPORT void xptiTraceFinish(void) {}
EXPORT int rocprofiler_set_api_table(void) { return 0; }
EXPORT void urtrace_range_begin(void) {}
EXPORT void urtrace_range_end(void) {}
EXPORT void urtrace_span(void) {}
EXPORT const char *control_trace_path(void) { return NULL; }
EXPORT int control_switch_stacks(void) { return 0; }
EXPORT void *control_faults(void) { return NULL; }
EXPORT void control_harvest(void) {}
EXPORT void control_begin_block(void) {}
EXPORT void control_stop_writing(void) {}
