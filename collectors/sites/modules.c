#include "sites/modules.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "plan.h"
#include "trace/content.h"

/* These call an API on behalf of their own caller, or lie between such frames, as pthread_once
 * does. */
static const char runtime_names[] =
    "libsycl.\0libsycl-\0libur_\0libxptifw\0libOpenCL\0libintelocl\0libamdhip64\0"
    "libc.so\0libpthread.so\0libstdc++.so\0";

u64 module_generation;
static struct module *modules;

static size_t padded(size_t size, size_t alignment) { return (size + alignment - 1) & -alignment; }

static struct span build_id(const struct object *object) {
  size_t count;
  for (const ElfW(Phdr) *segment = object_segments(object, &count); count--; segment++) {
    if (segment->p_type != PT_NOTE) continue;
    const u8 *start = (const u8 *)(object->map->l_addr + segment->p_vaddr);
    size_t alignment = segment->p_align == 8 ? 8 : 4;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) <= segment->p_memsz;) {
      const ElfW(Nhdr) *note = (const void *)(start + at);
      size_t value = padded(at + sizeof *note + note->n_namesz, alignment);
      at = padded(value + note->n_descsz, alignment);
      if (at <= segment->p_memsz && note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 &&
          !memcmp(note + 1, "GNU", 4))
        return (struct span){start + value, note->n_descsz};
    }
  }
  return (struct span){0};
}

static void identify(struct module *module, const struct object *object) {
  const char *name = *object->map->l_name ? object->map->l_name : "/proc/self/exe";
  if (!realpath(name, module->path)) format_path(module->path, "%s", name);
  struct span id = build_id(object);
  struct stat status = {0};
  for (size_t i = 0; i < least(id.size, sizeof module->build / 2 - 1); i++)
    sprintf(module->build + 2 * i, "%02x", id.start[i]);
  if (!id.size && !SYS(newfstatat, AT_FDCWD, name, &status, 0))
    sprintf(module->build, "%ld:%llu", status.st_size,
            status.st_mtim.tv_sec * 1000000000ull + status.st_mtim.tv_nsec);
  struct span text = {(const u8 *)module->build, sizeof module->build + strlen(module->path)};
  struct content content = content_identify(text);
  module->key = *(const loose64 *)content.hash;
}

/* A module is forgotten when another takes its place, not when it is closed: at exit all are
 * closed while their code may still run. Returns a free entry, or NULL. */
static struct module *vacate(struct span extent) {
  struct module *vacant = NULL;
  uintptr_t start = (uintptr_t)extent.start;
  for (struct module *module = modules; module; module = module->next) {
    if (module->start < start + extent.size && start < module->start + module->size)
      module->size = 0;
    if (!module->size) vacant = module;
  }
  if (vacant) __atomic_add_fetch(&module_generation, 1, __ATOMIC_RELEASE);
  return vacant;
}

void module_opened(const struct object *object) {
  struct span extent = object_extent(object);
  struct module *module = vacate(extent);
  if (!module) {
    if (!(module = pages_allocate(sizeof *module))) return;
    module->next = modules;
    __atomic_store_n(&modules, module, __ATOMIC_RELEASE);
  }
  memset(module->build, 0, sizeof module->build);
  identify(module, object);
  module->is_runtime = false;
  FOR_EACH_STRING(name, runtime_names) {
    module->is_runtime |= !strncmp(object->file_name, name, strlen(name));
  }
  module->bias = object->map->l_addr;
  module->start = (uintptr_t)extent.start;
  __atomic_store_n(&module->size, extent.size, __ATOMIC_RELEASE);
}

const struct module *module_at(uintptr_t address) {
  const struct module *module = __atomic_load_n(&modules, __ATOMIC_ACQUIRE);
  while (module && address - module->start >= __atomic_load_n(&module->size, __ATOMIC_ACQUIRE))
    module = module->next;
  return module;
}
