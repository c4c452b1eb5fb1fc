/* Calls the runtime from inside a callback that replaces the call. */
#pragma once
#include "faults/roles.h"

/* Returns its status, and leaves its result registers in the frame. The observers in `around` act
 * on it as they would have on the call itself. */
int32_t original_call(const struct observed *observed, u16 around);
/* Outputs are recorded by the caller's stack words, which must be those that the runtime got. */
void arguments_keep(const struct observed *observed);
