/* Unified Runtime's ABI changes under one version number, so the loader's own file must say. */
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "mock/call.h"
#include "mock/interface.h"
#include "mock/thread.h"

static const struct release *release;

/* Newer loaders call through a handle's first word, which points to all the tables in one struct.
 * The loader has us fill the members of just such a struct, and that gives their order. */
static void *all_tables[512];
static struct filled {
  void **start;
  size_t count;
} filled[64];

/* The release whose marker is the longest in the file's .comment section. */
static const struct release *release_in(const char *path) {
  int file = open(path, O_RDONLY | O_CLOEXEC);
  ElfW(Ehdr) header = {0};
  ElfW(Shdr) section;
  const struct release *best = NULL;
  if (pread(file, &header, sizeof header, 0) != sizeof header) header.e_shnum = 0;
  for (size_t i = 0; i < header.e_shnum; i++) {
    char text[1024];
    if (pread(file, &section, sizeof section, (off_t)(header.e_shoff + i * sizeof section)) <= 0 ||
        section.sh_flags != (SHF_MERGE | SHF_STRINGS))
      continue;
    ssize_t size = pread(file, text, least(section.sh_size, sizeof text), (off_t)section.sh_offset);
    for (const struct release *it = releases; size > 0 && it != releases + release_count; it++)
      if (it->front == FRONT_UR && memmem(text, (size_t)size, it->marker, strlen(it->marker)) &&
          (!best || strlen(it->marker) > strlen(best->marker)))
        best = it;
  }
  if (file >= 0) close(file);
  return best;
}

static int try_library(struct dl_phdr_info *library, size_t size, void *wanted) {
  (void)size;
  const char *name = strrchr(library->dlpi_name, '/');
  return name && !strncmp(name + 1, wanted, strlen(wanted)) &&
         (release = release_in(library->dlpi_name), true);
}

/* The caller is not the loader if the collector stands between the two. */
static void identify(const void *caller) {
  Dl_info info;
  if (dladdr(caller, &info) && (release = release_in(info.dli_fname))) return;
  if (!dl_iterate_phdr(try_library, "libur_loader")) dl_iterate_phdr(try_library, "libsycl");
  if (!release)
    fputs("urtrace: the mock device does not know this release of Unified Runtime\n", stderr);
}

int32_t urtrace_mock_fill_table(const char *name, void **slots, const void *caller,
                                const struct own_functions *own) {
  static bool has_looked;
  if (!has_looked) has_looked = true, identify(caller);
  if (!release || !slots) return -1;
  struct filled *entry = filled;
  for (const struct table *table = tables; table != tables + table_count; table++) {
    if (strcmp(table->release, release->name)) continue;
    if (!strcmp(table->name, name))
      for (*entry = (struct filled){slots, 0}; table->slots[entry->count]; entry->count++) {
        const char *function = table->slots[entry->count];
        slots[entry->count] = !strcmp(function, "urAdapterGet") ? own->adapter_get
                              : !strcmp(function, "urPlatformGet") && release->wraps_handles
                                  ? own->platform_get
                                  : release_function(release, function);
      }
    entry++;
  }
  return 0;
}

static void gather_tables(void) {
  void **first = NULL;
  for (size_t i = 0; i < LENGTH(filled); i++)
    if (filled[i].start && (!first || filled[i].start < first)) first = filled[i].start;
  for (const struct filled *it = filled; it != filled + LENGTH(filled); it++)
    if (it->start && (size_t)(it->start - first) + it->count <= LENGTH(all_tables))
      memcpy(all_tables + (it->start - first), it->start, it->count * sizeof *first);
  memset(filled, 0, sizeof filled);
}

int32_t urtrace_mock_call_adapter(unsigned adapter, const char *name, const u64 words[5]) {
  model_lock();
  gather_tables();
  model_unlock();
  thread.adapter = adapter;
  int32_t (*function)(u64, u64, u64, u64, u64) = release_function(release, name);
  return function(words[0], words[1], words[2], words[3], words[4]);
}

__attribute__((constructor)) static void start(void) { dispatch_tables[FRONT_UR] = all_tables; }
