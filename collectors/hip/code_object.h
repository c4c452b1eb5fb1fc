/* HIP's device code: an AMDGPU ELF file, or a clang offload bundle of them, passed with no length.
 */
#pragma once
#include "trace/files.h"

#define LENGTH_UNKNOWN SIZE_MAX

/* Its length, or 0 if that cannot be told. */
size_t code_object_size(const u8 *image);
bool code_object_is_compressed(struct span image);
/* The MessagePack metadata of the first ELF file that has any. Empty if there is none. */
struct span code_object_metadata(struct span image);
/* The bundle that the compiler's wrapper points to. Anything else is given back. */
const u8 *code_object_unwrap(const u8 *wrapper);
