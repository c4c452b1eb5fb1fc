/* Which arguments each kernel takes. A program may have many thousands of kernels built in, so
 * their metadata is read at the first launch. Handles are never 0. */
#pragma once
#include "gathered.h"
#include "trace/files.h"

/* A fat binary, and so the names of its kernels, stay in memory while they can be launched. */
void kernels_add_fat_binary(u64 handle, const u8 *wrapper);
void kernels_register(u64 kernel, u64 fat_binary, const u8 *name);

/* A module's image may be freed once it is loaded. */
void kernels_add_module(u64 handle, struct span image);
void kernels_remove_module(u64 handle);
void kernels_add(u64 kernel, u64 module, const u8 *name);
/* A second handle for a kernel, or, with `same` 0, a handle of which nothing is known. */
void kernels_alias(u64 kernel, u64 same);

/* The sizes are u16. */
struct gathered kernels_arguments(u64 kernel, const void *arguments);
