#include "hooks/elf.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

struct object object_read(const struct link_map *map) {
  const char *slash = strrchr(map->l_name, '/');
  struct object object = {.map = map, .file_name = slash ? slash + 1 : map->l_name};
  size_t soname = 0; /* the first string is empty */
  for (const ElfW(Dyn) *entry = map->l_ld; entry && entry->d_tag; entry++) {
    /* The dynamic linker relocates these in place, unless the section is read-only. */
    ElfW(Addr) value = entry->d_un.d_ptr;
    void *address = (void *)(value < map->l_addr ? value + map->l_addr : value);
    if (entry->d_tag == DT_SYMTAB) object.symbols = address;
    if (entry->d_tag == DT_STRTAB) object.strings = address;
    if (entry->d_tag == DT_STRSZ) object.strings_size = value;
    if (entry->d_tag == DT_GNU_HASH) object.gnu_hash = address;
    if (entry->d_tag == DT_HASH) object.hash = address;
    if (entry->d_tag == DT_FLAGS) object.uses_static_tls = value & DF_STATIC_TLS;
    if (entry->d_tag == DT_SONAME) soname = value;
  }
  object.soname = object.strings ? object.strings + soname : "";
  return object;
}

struct gnu_table {
  u32 bucket_count, first_symbol;
  const u32 *buckets, *chains;
};

static struct gnu_table gnu_table(const u32 *words) {
  const u32 *buckets = words + 4 + 2 * (size_t)words[2];
  return (struct gnu_table){words[0], words[1], buckets, buckets + words[0]};
}

/* Only the hash table knows: the strings need not follow the symbols. */
size_t object_symbol_count(const struct object *object) {
  if (!object->gnu_hash) return object->hash ? object->hash[1] : 0;
  struct gnu_table table = gnu_table(object->gnu_hash);
  size_t last = 0;
  for (u32 i = 0; i < table.bucket_count; i++) last = greatest(last, table.buckets[i]);
  if (!last) return table.first_symbol;
  while (!(table.chains[last - table.first_symbol] & 1)) last++;
  return last + 1;
}

static bool is_named(const struct object *object, size_t index, const char *name, bool defined) {
  const ElfW(Sym) *symbol = &object->symbols[index];
  return (symbol->st_shndx != SHN_UNDEF) == defined &&
         !strcmp(object->strings + symbol->st_name, name);
}

static ElfW(Sym) * scan(const struct object *object, const char *name, bool defined) {
  for (size_t i = 1, count = object_symbol_count(object); i < count; i++)
    if (is_named(object, i, name, defined)) return &object->symbols[i];
  return NULL;
}

ElfW(Sym) * object_import(const struct object *object, const char *name) {
  return scan(object, name, false);
}

ElfW(Sym) * object_definition(const struct object *object, const char *name) {
  if (!object->gnu_hash) return scan(object, name, true);
  struct gnu_table table = gnu_table(object->gnu_hash);
  u32 hash = 5381;
  for (const char *c = name; *c; c++) hash = hash * 33 + (u8)*c;
  for (u32 i = table.bucket_count ? table.buckets[hash % table.bucket_count] : 0; i; i++) {
    u32 link = table.chains[i - table.first_symbol];
    if ((link | 1) == (hash | 1) && is_named(object, i, name, true)) return &object->symbols[i];
    if (link & 1) break;
  }
  return NULL;
}

bool object_needs(const struct object *object, const char *name_part) {
  for (const ElfW(Dyn) *entry = object->map->l_ld; entry->d_tag; entry++)
    if (entry->d_tag == DT_NEEDED && strstr(object->strings + entry->d_un.d_val, name_part))
      return true;
  return false;
}

const ElfW(Phdr) * object_segments(const struct object *object, size_t *count) {
  /* dladdr reads every symbol of the object, so ask only about the rare one not linked at 0. */
  const ElfW(Ehdr) *header = (const void *)object->map->l_addr;
  Dl_info info;
  if ((uintptr_t)object->symbols - object->map->l_addr >= 16 * GRAIN || !header)
    header = dladdr(object->map->l_ld, &info) ? info.dli_fbase : NULL;
  *count = header && !memcmp(header->e_ident, ELFMAG, SELFMAG) ? header->e_phnum : 0;
  return *count ? (const void *)((const u8 *)header + header->e_phoff) : NULL;
}

struct span object_extent(const struct object *object) {
  size_t count;
  const ElfW(Phdr) *segments = object_segments(object, &count);
  u64 low = UINT64_MAX, high = 0;
  for (size_t i = 0; i < count; i++)
    if (segments[i].p_type == PT_LOAD) {
      low = least(low, segments[i].p_vaddr);
      high = greatest(high, segments[i].p_vaddr + segments[i].p_memsz);
    }
  return high ? (struct span){(const u8 *)(object->map->l_addr + low), high - low}
              : (struct span){0};
}

static bool protect_symbols(const struct object *object, int added) {
  size_t count;
  const ElfW(Phdr) *segment = object_segments(object, &count);
  uintptr_t start = (uintptr_t)object->symbols, page = start & -getauxval(AT_PAGESZ);
  for (; count--; segment++) {
    if (segment->p_type != PT_LOAD ||
        start - object->map->l_addr - segment->p_vaddr >= segment->p_memsz)
      continue;
    int access = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0) |
                 (segment->p_flags & PF_X ? PROT_EXEC : 0);
    size_t size = start - page + object_symbol_count(object) * sizeof *object->symbols;
    return !SYS(mprotect, page, size, access | added);
  }
  return false;
}

bool object_unprotect(const struct object *object) { return protect_symbols(object, PROT_WRITE); }

void object_protect(const struct object *object) { protect_symbols(object, 0); }

void object_point(const struct object *object, ElfW(Sym) * symbol, const void *address) {
  symbol->st_value = (ElfW(Addr))address - object->map->l_addr;
  /* The dynamic linker takes a hidden symbol's value as it is, with no search. */
  if (symbol->st_shndx == SHN_UNDEF) symbol->st_other = STV_HIDDEN;
}

bool object_redirect(const struct object *object, ElfW(Sym) * symbol, const void *address) {
  if (!symbol || !object_unprotect(object)) return false;
  object_point(object, symbol, address);
  object_protect(object);
  return true;
}

static struct span slice(struct span file, u64 offset, u64 size) {
  bool fits = offset <= file.size && size <= file.size - offset;
  return fits ? (struct span){file.start + offset, size} : (struct span){0};
}

struct span file_section(struct span file, const char *name) {
  const ElfW(Ehdr) *header = (const void *)file.start;
  if (file.size < sizeof *header || header->e_shstrndx >= header->e_shnum) return (struct span){0};
  const ElfW(Shdr) *sections =
      (const void *)slice(file, header->e_shoff, header->e_shnum * sizeof *sections).start;
  if (!sections) return (struct span){0};
  const ElfW(Shdr) *table = &sections[header->e_shstrndx];
  struct span names = slice(file, table->sh_offset, table->sh_size);
  for (size_t i = 0; i < header->e_shnum; i++) {
    struct span candidate = slice(names, sections[i].sh_name, strlen(name) + 1);
    if (candidate.size && !memcmp(candidate.start, name, candidate.size))
      return slice(file, sections[i].sh_offset, sections[i].sh_size);
  }
  return (struct span){0};
}
