/* Dispatch tables: those that Unified Runtime's adapters fill, and those that HIP hands to a tool.
 */
#pragma once
#include "hooks/elf.h"
#include "hooks/layer.h"

void tables_loader_opened(const struct layer *layer);
void tables_object_opened(const struct object *object);
void tables_object_closed(const struct link_map *map);
/* After an adapter has filled the plan's table of this index. */
void tables_hook_adapter(const struct layer *layer, unsigned index, void **slots);
