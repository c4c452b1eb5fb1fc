/* The sizes of a kernel's arguments, from a code object's metadata (version 3 and later). */
#pragma once
#include "trace/files.h"

#define MOST_ARGUMENTS 256

struct signature {
  u16 count, sizes[MOST_ARGUMENTS];
};

/* False if the metadata lacks the kernel, is damaged, or lists too many arguments. Those that the
 * runtime adds are left out. */
bool metadata_signature(struct span metadata, struct span name, struct signature *signature);
