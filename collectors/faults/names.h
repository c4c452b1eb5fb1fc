/* Finds the functions and errors that a user names, in any release. */
#pragma once
#include "faults/roles.h"

#define PROBLEM_LIMIT 512

/* `*` in a pattern stands for any text. */
bool name_matches(const char *pattern, const char *name);
/* Calls `visit` for each function that fits. Returns false, with the nearest name in `problem`, if
 * there is none. */
bool names_visit(const char *pattern, void (*visit)(const struct plan *, unsigned, void *),
                 void *context, char *problem);
/* From a name or a number. False if this release has no such status. */
bool status_named(const struct plan *plan, const char *name, int32_t *status);
const char *status_nearest(const struct plan *plan, const char *name);
