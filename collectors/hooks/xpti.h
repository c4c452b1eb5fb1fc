/* Unified Runtime built into libsycl has no symbols to hook. It reports its calls through XPTI. */
#pragma once
#include "hooks/elf.h"
#include "hooks/layer.h"

void xpti_object_opened(const struct object *object);
void xpti_object_closed(const struct link_map *map);

/* In call/xpti_events.c. */
extern const struct layer *xpti_layer;
void xpti_call_begins(const void *payload);
void xpti_call_ends(const void *payload);
