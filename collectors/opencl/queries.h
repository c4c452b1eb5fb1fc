/* OpenCL's answers that a spec alone cannot describe. */
#pragma once
#include "call/observer.h"

/* After clGetProgramInfo, with a `struct gathered` of scratch. */
void binaries_gather(struct observed *observed);
/* Once a function that was looked up by name has been hooked. */
void drafts_record_raw(struct observed *observed);
