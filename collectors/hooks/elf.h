/* A loaded object's dynamic symbols, and how to point them elsewhere before anything binds. */
#pragma once
#include <link.h>

#include "trace/files.h"

struct object {
  const struct link_map *map;
  const char *file_name; /* without its directory */
  const char *soname;
  ElfW(Sym) * symbols;
  const char *strings;
  size_t strings_size;
  const u32 *gnu_hash, *hash;
  bool uses_static_tls;
};

struct object object_read(const struct link_map *map);
size_t object_symbol_count(const struct object *object);
/* NULL unless the object defines it. */
ElfW(Sym) * object_definition(const struct object *object, const char *name);
ElfW(Sym) * object_import(const struct object *object, const char *name);
bool object_needs(const struct object *object, const char *name_part);
const ElfW(Phdr) * object_segments(const struct object *object, size_t *count);
/* The addresses that it is loaded at. */
struct span object_extent(const struct object *object);

INLINE void *object_address(const struct object *object, const ElfW(Sym) * symbol) {
  return (void *)(object->map->l_addr + symbol->st_value);
}

/* Call `object_point` only between these two. */
bool object_unprotect(const struct object *object);
void object_protect(const struct object *object);
/* A definition then leads everyone to `address`; an import leads only this object there. */
void object_point(const struct object *object, ElfW(Sym) * symbol, const void *address);
/* All three steps, for one symbol, which may be NULL. */
bool object_redirect(const struct object *object, ElfW(Sym) * symbol, const void *address);

/* A section of an ELF file, loaded or not. Empty if there is none. */
struct span file_section(struct span file, const char *name);
