/* liburtrace-bridge.so: the names that runtimes and programs look for in a tool. The collector
 * lives in a namespace of its own, and points these symbols at itself as this library loads. */
#include "base.h"

EXPORT void xptiTraceInit(void) {}
EXPORT void xptiTraceFinish(void) {}
EXPORT int rocprofiler_set_api_table(void) { return 0; }
EXPORT void urtrace_range_begin(void) {}
EXPORT void urtrace_range_end(void) {}
