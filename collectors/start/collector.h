/* What the collector does, whether the dynamic linker drives it or it attached late. */
#pragma once
#include "hooks/elf.h"

/* False, after saying why, if nothing is to be recorded. */
bool collector_start(char **arguments);
bool collector_is_recording(void);
void collector_object_opened(const struct object *object);
/* `map` may have been freed. `inside` is any address in the object. */
void collector_object_closed(const struct link_map *map, const void *inside);
bool collector_would_hook(const struct object *object);
