/* Which file the code at an address came from. */
#pragma once
#include "hooks/elf.h"
#include "settings.h"

struct module {
  struct module *next;
  uintptr_t start, size, bias; /* a size of 0 once another has taken its place */
  u64 key;                     /* of its path and build */
  bool is_runtime;
  char build[96]; /* its build id in hex or, if it has none, SIZE:MTIME */
  char path[PATH_LIMIT];
};

/* Rises when a module is replaced, so that what was known about its addresses is forgotten. */
extern u64 module_generation HIDDEN;

void module_opened(const struct object *object);
/* NULL for code that was generated at run time. */
const struct module *module_at(uintptr_t address);
