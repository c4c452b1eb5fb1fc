/* Picks the plan for a library. */
#pragma once
#include "hooks/elf.h"
#include "hooks/layer.h"

/* The length of the plan's longest runtime name that starts the library's, or 0. */
size_t release_names_runtime(const struct plan *plan, const struct object *object);
/* `names` is a run of strings that includes the library's function names. Notes the library, and
 * gives a layer of raw functions if its release is unknown. */
const struct layer *release_identify(const char *api, const struct object *object,
                                     struct span names);
/* The newest plan of an API, or NULL. */
const struct plan *release_newest(const char *api);
