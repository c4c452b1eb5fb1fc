/* Under an audit library, glibc gets a library's TLS from malloc on first use, unless a relocation
 * demands that it be static. If that library is malloc, this recurses until the stack is gone. */
#pragma once
#include "hooks/elf.h"

/* Adds such a relocation to an allocator that has TLS and lacks one. True if it did. */
bool allocator_tls_make_static(const struct object *object);
