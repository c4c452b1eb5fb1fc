#include "start/allocator_tls.h"

#include <string.h>

static ElfW(Dyn) * dynamic_entry(const struct link_map *map, ElfW(Sxword) tag) {
  ElfW(Dyn) *entry = map->l_ld;
  while (entry->d_tag && entry->d_tag != tag) entry++;
  return entry->d_tag ? entry : NULL;
}

/* Otherwise the dynamic linker has not made its addresses absolute either. */
static bool dynamic_section_is_writable(const struct object *object) {
  size_t count;
  for (const ElfW(Phdr) *segment = object_segments(object, &count); count--; segment++)
    if (segment->p_type == PT_DYNAMIC) return segment->p_flags & PF_W;
  return false;
}

bool allocator_tls_make_static(const struct object *object) {
  static u64 unused_result;
  const struct link_map *map = object->map;
  if (!object_definition(object, "malloc") || !dynamic_section_is_writable(object)) return false;
  ElfW(Dyn) *table = dynamic_entry(map, DT_RELA), *size = dynamic_entry(map, DT_RELASZ);
  u8 *longer = table && size ? pages_allocate(size->d_un.d_val + sizeof(ElfW(Rela))) : NULL;
  if (!longer) return false;
  /* Symbol 0 stands for the library itself. */
  ElfW(Rela)
      demand = {(uintptr_t)&unused_result - map->l_addr, ELF64_R_INFO(0, STATIC_TLS_RELOCATION), 0};
  memcpy(mempcpy(longer, (const void *)table->d_un.d_ptr, size->d_un.d_val), &demand,
         sizeof demand);
  table->d_un.d_ptr = (uintptr_t)longer;
  size->d_un.d_val += sizeof demand;
  return true;
}
