#include "hip/code_object.h"

#include <elf.h>
#include <string.h>

#include "call/memory.h"

#define BUNDLE_MAGIC "__CLANG_OFFLOAD_BUNDLE__"
#define COMPRESSED_MAGIC "CCOB"
#define WRAPPER_MAGIC "FPIH"
#define NOTE_OWNER "AMDGPU"
enum { METADATA_NOTE = 32, MOST_ENTRIES = 256, MOST_NOTES = 256 };

static struct span part(struct span whole, u64 offset, u64 size) {
  bool fits = greatest(offset, size) < 4 * GIB && offset + size <= whole.size;
  return fits ? (struct span){whole.start + offset, size} : (struct span){0};
}

/* Nothing here has been checked by the runtime yet, and it may never be. */
static bool is_readable(struct span bytes) {
  return bytes.size && memory_probe(bytes.start, bytes.size) == bytes.size;
}

READS_FOREIGN static bool fetch(void *to, size_t size, struct span whole, u64 offset) {
  struct span bytes = part(whole, offset, size);
  if (!is_readable(bytes)) return false;
  for (size_t i = 0; i < size; i++) ((u8 *)to)[i] = ((const volatile u8 *)bytes.start)[i];
  return true;
}

static bool starts_with(struct span image, const char *magic) {
  char found[sizeof BUNDLE_MAGIC];
  return fetch(found, strlen(magic), image, 0) && !memcmp(found, magic, strlen(magic));
}

static bool fetch_header(Elf64_Ehdr *header, struct span file) {
  return starts_with(file, ELFMAG) && fetch(header, sizeof *header, file, 0) &&
         header->e_machine == EM_AMDGPU && header->e_shentsize == sizeof(Elf64_Shdr);
}

static bool fetch_section(Elf64_Shdr *section, struct span file, const Elf64_Ehdr *header,
                          size_t i) {
  return fetch(section, sizeof *section, file, header->e_shoff + i * sizeof *section);
}

struct entries {
  struct span bundle;
  u64 left, at;
};

static struct entries entries_of(struct span bundle) {
  struct entries entries = {bundle, 0, strlen(BUNDLE_MAGIC) + sizeof(u64)};
  if (starts_with(bundle, BUNDLE_MAGIC))
    fetch(&entries.left, sizeof(u64), bundle, strlen(BUNDLE_MAGIC));
  return entries;
}

static bool next_entry(struct entries *entries, struct span *file) {
  struct {
    u64 offset, size, name_size;
  } entry;
  if (!entries->left || entries->left > MOST_ENTRIES ||
      !fetch(&entry, sizeof entry, entries->bundle, entries->at))
    return false;
  *file = part(entries->bundle, entry.offset, entry.size);
  if (!file->start) return false;
  entries->left--;
  entries->at += sizeof entry + entry.name_size;
  return true;
}

static size_t elf_size(struct span file, const Elf64_Ehdr *header) {
  size_t size = header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr);
  for (size_t i = 0; i < header->e_shnum; i++) {
    Elf64_Shdr section;
    if (!fetch_section(&section, file, header, i)) return 0;
    if (section.sh_type != SHT_NOBITS) size = greatest(size, section.sh_offset + section.sh_size);
  }
  return size;
}

/* After the magic come a u16 version and a u16 method. Version 1 has no total size. */
static size_t compressed_size(struct span image) {
  u16 version = 0;
  u64 size = 0;
  fetch(&version, sizeof version, image, 4);
  if (version == 2 || version == 3) fetch(&size, version == 2 ? 4 : 8, image, 8);
  return size;
}

size_t code_object_size(const u8 *start) {
  struct span image = {start, LENGTH_UNKNOWN}, file;
  Elf64_Ehdr header;
  if (fetch_header(&header, image)) return elf_size(image, &header);
  if (code_object_is_compressed(image)) return compressed_size(image);
  struct entries entries = entries_of(image);
  size_t size = 0;
  while (next_entry(&entries, &file)) size = greatest(size, (u64)(file.start - start) + file.size);
  return entries.left ? 0 : size;
}

bool code_object_is_compressed(struct span image) { return starts_with(image, COMPRESSED_MAGIC); }

static u64 padded(u64 size) { return (size + 3) & ~3ull; }

static struct span metadata_among(struct span notes) {
  struct {
    Elf64_Nhdr header;
    char owner[sizeof NOTE_OWNER];
  } note;
  for (u64 at = 0, i = 0; i < MOST_NOTES && fetch(&note, sizeof note, notes, at); i++) {
    at += sizeof note.header + padded(note.header.n_namesz);
    if (note.header.n_type == METADATA_NOTE && !memcmp(note.owner, NOTE_OWNER, sizeof NOTE_OWNER))
      return part(notes, at, note.header.n_descsz);
    at += padded(note.header.n_descsz);
  }
  return (struct span){0};
}

static struct span elf_metadata(struct span file) {
  Elf64_Ehdr header;
  Elf64_Shdr section;
  if (!fetch_header(&header, file)) return (struct span){0};
  for (size_t i = 0; i < header.e_shnum && fetch_section(&section, file, &header, i); i++) {
    if (section.sh_type != SHT_NOTE) continue;
    struct span found = metadata_among(part(file, section.sh_offset, section.sh_size));
    if (is_readable(found)) return found;
  }
  return (struct span){0};
}

struct span code_object_metadata(struct span image) {
  struct span found = elf_metadata(image), file;
  struct entries entries = entries_of(image);
  while (!found.size && next_entry(&entries, &file)) found = elf_metadata(file);
  return found;
}

const u8 *code_object_unwrap(const u8 *wrapper) {
  struct span bytes = {wrapper, LENGTH_UNKNOWN};
  if (starts_with(bytes, WRAPPER_MAGIC)) fetch(&wrapper, sizeof wrapper, bytes, 8);
  return wrapper;
}
