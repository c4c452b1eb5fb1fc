/* What urtrace.record() asks of the collector, through the bridge. */
#pragma once
#include "hooks/elf.h"

void control_object_opened(const struct object *object);
