#include "attach/moves.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

#include "call/memory.h"
#include "hooks/hook.h"
#include "trace/process.h"

/* A larger mapping is a sanitizer's shadow or a reservation of addresses. */
#define LARGEST_MAPPING (1024 * GIB)

extern const u8 __ehdr_start[] HIDDEN, _end[] HIDDEN;

/* All of this lies in the collector's own memory, which is never searched. */
static struct move {
  uintptr_t from, to;
} moves[HOOK_COUNT];
static size_t move_count;
static uintptr_t lowest, span;
static uintptr_t words[64 * KIB / sizeof(uintptr_t)];
static u8 resident[16 * KIB];

void moves_add(const void *from, const void *to) {
  if (from == to) return;
  if (move_count == LENGTH(moves)) return process_count_loss(LOSS_HOOK);
  size_t at = move_count++;
  for (; at && moves[at - 1].from > (uintptr_t)from; at--) moves[at] = moves[at - 1];
  moves[at] = (struct move){(uintptr_t)from, (uintptr_t)to};
  lowest = moves[0].from;
  span = moves[move_count - 1].from - lowest + 1;
}

void moves_watch(const struct object *object, void (*hook)(const struct object *object)) {
  size_t count = object_symbol_count(object);
  void **before = pages_allocate(count * sizeof *before);
  for (size_t i = 0; before && i < count; i++)
    before[i] = object_address(object, &object->symbols[i]);
  hook(object);
  if (!before) return process_count_loss(LOSS_HOOK);
  for (size_t i = 0; i < count; i++)
    if (object->symbols[i].st_shndx != SHN_UNDEF)
      moves_add(before[i], object_address(object, &object->symbols[i]));
  SYS(munmap, before, count * sizeof *before);
}

bool moves_lead_to_hooks(void) {
  for (size_t i = 0; i < move_count; i++) {
    const struct hook *hook = hook_of_stub((const void *)moves[i].to);
    if (hook && !hook->layer->is_own) return true;
  }
  return false;
}

void moves_clear(void) { move_count = span = 0; }

static uintptr_t destination(uintptr_t address) {
  size_t low = 0;
  for (size_t high = move_count; low < high;) {
    size_t middle = (low + high) / 2;
    if (moves[middle].from < address)
      low = middle + 1;
    else
      high = middle;
  }
  return low < move_count && moves[low].from == address ? moves[low].to : 0;
}

/* `seen` is what `place` held. Another thread may have changed it since. */
READS_FOREIGN static void replace(uintptr_t *place, const uintptr_t *seen, size_t count) {
  for (size_t i = 0; i < count; i++) {
    uintptr_t from = seen[i], to = unlikely(from - lowest < span) ? destination(from) : 0;
    if (to && ((const u8 *)&place[i] < __ehdr_start || (const u8 *)&place[i] >= _end))
      __atomic_compare_exchange_n(&place[i], &from, to, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
  }
}

/* As the dynamic linker rounds it. */
static void protect_relocated(const struct object *object, int access) {
  size_t count;
  for (const ElfW(Phdr) *segment = object_segments(object, &count); count--; segment++) {
    uintptr_t start = object->map->l_addr + segment->p_vaddr, page = -getauxval(AT_PAGESZ);
    if (segment->p_type == PT_GNU_RELRO)
      SYS(mprotect, start & page, ((start + segment->p_memsz) & page) - (start & page), access);
  }
}

static void bind_imports(const struct object *object, ElfW(Sxword) table, ElfW(Sxword) size) {
  uintptr_t start = 0, bytes = 0, bias = object->map->l_addr;
  for (const ElfW(Dyn) *entry = object->map->l_ld; entry->d_tag; entry++) {
    if (entry->d_tag == table) start = entry->d_un.d_ptr;
    if (entry->d_tag == size) bytes = entry->d_un.d_val;
  }
  const ElfW(Rela) *relocation = (const void *)(start < bias ? start + bias : start);
  for (size_t left = bytes / sizeof *relocation; left--; relocation++) {
    const ElfW(Sym) *symbol = &object->symbols[ELF64_R_SYM(relocation->r_info)];
    if (symbol->st_shndx == SHN_UNDEF && symbol->st_other == STV_HIDDEN && symbol->st_value)
      *(void **)(bias + relocation->r_offset) = object_address(object, symbol);
  }
}

static bool has_redirected_import(const struct object *object) {
  for (size_t i = 1, count = object_symbol_count(object); i < count; i++)
    if (object->symbols[i].st_shndx == SHN_UNDEF && object->symbols[i].st_other == STV_HIDDEN)
      return true;
  return false;
}

void moves_apply_to_object(const struct object *object) {
  bool redirected = has_redirected_import(object);
  if (!move_count && !redirected) return;
  protect_relocated(object, PROT_READ | PROT_WRITE);
  if (redirected) {
    bind_imports(object, DT_RELA, DT_RELASZ);
    bind_imports(object, DT_JMPREL, DT_PLTRELSZ);
  }
  size_t count;
  for (const ElfW(Phdr) *segment = object_segments(object, &count); count--; segment++) {
    if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W)) continue;
    /* The zeroed data beyond its last page is anonymous memory, like the heap. */
    uintptr_t start = object->map->l_addr + segment->p_vaddr, first = (start + 7) & -8ul;
    uintptr_t end = least(start + segment->p_memsz, (start + segment->p_filesz + 16 * GRAIN - 1));
    size_t size = end > first ? memory_probe((const u8 *)first, end - first) : 0;
    replace((uintptr_t *)first, (const uintptr_t *)first, size / sizeof first);
  }
  protect_relocated(object, PROT_READ);
}

/* Read through the kernel, since another thread may unmap it. Untouched pages stay untouched. */
static void search_mapping(int memory, uintptr_t start, uintptr_t end) {
  size_t page = getauxval(AT_PAGESZ);
  for (size_t count; start < end; start += count * page) {
    count = least((end - start) / page, sizeof resident);
    if (SYS(mincore, start, count * page, resident)) memset(resident, 1, count);
    for (size_t i = 0, run; i < count; i += greatest(run, 1)) {
      for (run = 0; i + run < count && resident[i + run] & 1 && run * page < sizeof words;) run++;
      long size = run ? SYS(pread64, memory, words, run * page, start + i * page) : 0;
      if (size > 0) replace((uintptr_t *)(start + i * page), words, (size_t)size / sizeof *words);
    }
  }
}

bool moves_apply_to_heap(void) {
  int memory = (int)SYS(openat, AT_FDCWD, "/proc/self/mem", O_RDONLY | O_CLOEXEC);
  if (memory < 0) return false;
  FILE *maps = fopen("/proc/self/maps", "re");
  char *line = NULL, access[5];
  uintptr_t start, end, inode, page = getauxval(AT_PAGESZ);
  /* The frames of this search hold the very addresses that it looks for. */
  uintptr_t callers = ((uintptr_t)__builtin_frame_address(0) + page - 1) & -page;
  for (size_t size = 0; maps && getline(&line, &size, maps) > 0;)
    if (sscanf(line, "%lx-%lx %4s %*x %*s %lu", &start, &end, access, &inode) == 4 && !inode &&
        !strcmp(access, "rw-p") && end - start <= LARGEST_MAPPING)
      search_mapping(memory, callers > start && callers <= end ? callers : start, end);
  free(line);
  SYS(close, memory);
  return maps && !fclose(maps);
}
