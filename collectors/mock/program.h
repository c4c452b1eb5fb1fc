/* Programs are never compiled. Their kernels are read off the source, if there is one. */
#pragma once
#include "mock/call.h"

struct load {
  const char *const *pieces;
  const u64 *sizes;
  u64 count;
  const char *piece; /* instead of a list */
  u64 size;
  bool is_source;
  const u64 *programs; /* to link */
  u64 program_count;
};
bool load(struct call *call, const struct load *request);

struct name_kernel {
  const char *name;
  u64 like, key; /* a kernel to clone, or the address that the program knows it by */
  bool needs_build;
};
bool name_kernel(struct call *call, const struct name_kernel *request);

u64 program_kernel_count(const struct object *program);
void program_name_kernel(struct object *kernel, u64 index);
