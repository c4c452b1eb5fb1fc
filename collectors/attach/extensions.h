#pragma once
#include "hooks/elf.h"

/* If this is an OpenCL driver, adds a move for each extension function that it gives out. */
void extensions_add_moves(const struct object *object);
