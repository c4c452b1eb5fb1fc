/* Keeps a call from the runtime, and makes its result look like the runtime's own. */
#pragma once
#include "faults/roles.h"

/* Through XPTI, a call's state is in its lane rather than in its frame. */
INLINE bool is_reported(const struct observed *observed) {
  return observed->call != &observed->frame->call;
}

/* NULL, or why calls of this function cannot be kept from the runtime. */
const char *skip_obstacle(const struct layer *layer, const struct function *function);
/* NULL, or why no observer ever meets a call of this function. */
const char *unreported_obstacle(const struct plan *plan, unsigned index);
/* The last thing to do before the call, once `target` has been set to `observed_skip`. */
void skip_call(struct observed *observed);
/* The function that a skipped call would have reached. */
void *skipped_function(const struct observed *observed);
/* The value that libsycl gets for UR_ENABLE_LOADER_INTERCEPT. */
const char *skip_intercept_setting(const char *theirs);
/* Says that calls may have to be skipped. It must come before libsycl starts. */
void skip_prepare(void);

/* Where `hipGetLastError` must tell of a failure that the runtime never saw. */
bool last_error_is_asked_by(const struct plan *plan, unsigned index);
void last_error_set(const struct observed *observed);
void last_error_answer(struct observed *observed);
