/* Hooks a library's definitions rather than its callers' imports, so that every way to reach it
 * leads through the trampoline: linking, dlsym, deep binding, a renamed copy in a wheel. */
#pragma once
#include "hooks/elf.h"
#include "hooks/layer.h"

void library_opened(const struct object *object);

INLINE const struct library *library_at(const struct api *api, uintptr_t address) {
  for (unsigned i = 0; i < api->library_count; i++)
    if (address - api->libraries[i].start < api->libraries[i].size) return &api->libraries[i];
  return NULL;
}
