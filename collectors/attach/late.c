/* With no audit interface, the collector learns of new libraries through __gmon_start__. Each
 * library's _init calls that, if anyone defines it: after relocation, before any constructor, and
 * under the dynamic linker's lock. So dlopen needs no wrapper, and finds what it always did. */
#include "attach/late.h"

#include <dlfcn.h>
#include <errno.h>
#include <string.h>

#include "attach/extensions.h"
#include "attach/moves.h"
#include "hooks/libc.h"
#include "hooks/xpti.h"
#include "start/collector.h"
#include "trace/process.h"

#define OBJECT_LIMIT 8192

extern ElfW(Dyn) _DYNAMIC[] HIDDEN;

bool attached_late;
static bool memory_was_searched = true, hooked_anything, sycl_started_early;

static struct known {
  const struct link_map *map;
  const void *dynamic;
} known[OBJECT_LIMIT];
static size_t known_count;
static struct counts {
  u64 added, removed;
} counts;

static int read_counts(struct dl_phdr_info *info, size_t size, void *into) {
  (void)size;
  *(struct counts *)into = (struct counts){info->dlpi_adds, info->dlpi_subs};
  return 1;
}

#define FOR_EACH_MAP(map, first) for (const struct link_map *map = (first); map; map = map->l_next)

/* A library that is closed and opened again may get the same addresses, so the only sure sign is
 * in its own memory: the size of its first symbol, which has no meaning. */
static bool is_seen(const struct link_map *map) {
  struct object object = object_read(map);
  bool is_file = !*map->l_name || strchr(map->l_name, '/');
  return !is_file || map->l_ld == _DYNAMIC || !object.symbols || object.symbols->st_size;
}

static void forget_closed(void) {
  for (size_t i = known_count; i--;) {
    const struct link_map *map = _r_debug.r_map;
    while (map && map != known[i].map) map = map->l_next;
    if (map && is_seen(map)) continue;
    collector_object_closed(known[i].map, known[i].dynamic);
    known[i] = known[--known_count];
  }
}

/* Unified Runtime reads its layers once, just before it loads its adapters. */
static bool has_adapter(void) {
  FOR_EACH_MAP(map, _r_debug.r_map) {
    const char *name = object_read(map).soname;
    if (!strcmp(name, "libOpenCL.so.1") || strstr(name, "libur_adapter_")) return true;
  }
  return false;
}

static void hook_new_objects(bool have_run) {
  size_t first = known_count;
  FOR_EACH_MAP(map, _r_debug.r_map) {
    struct object object = object_read(map);
    if (is_seen(map)) continue;
    if (known_count == OBJECT_LIMIT || !object_unprotect(&object)) {
      process_count_loss(LOSS_HOOK);
      continue;
    }
    object.symbols->st_size = 1;
    object_protect(&object);
    known[known_count++] = (struct known){map, map->l_ld};
    moves_watch(&object, collector_object_opened);
  }
  for (size_t i = first; have_run && i < known_count; i++) {
    struct object object = object_read(known[i].map);
    extensions_add_moves(&object);
  }
  bool has_runtime = moves_lead_to_hooks();
  hooked_anything |= has_runtime;
  if (have_run) sycl_started_early = xpti_layer && has_adapter();
  for (size_t i = first; i < known_count; i++) {
    struct object object = object_read(known[i].map);
    moves_apply_to_object(&object);
  }
  if (have_run && has_runtime) memory_was_searched = moves_apply_to_heap();
  moves_clear();
}

COLD static void look_for_new_objects(void) {
  static bool busy;
  struct counts now;
  if (busy) return;
  dl_iterate_phdr(read_counts, &now);
  if (now.added == counts.added) return;
  int saved_errno = errno;
  bool is_first = !counts.added;
  busy = true;
  if (now.removed != counts.removed) forget_closed();
  counts = now;
  hook_new_objects(is_first);
  busy = false;
  errno = saved_errno;
}

/* It may be called before a sanitizer has started. */
EXPORT __attribute__((no_sanitize("address", "undefined"))) void __gmon_start__(void) {
  if (attached_late) look_for_new_objects();
}

/* Returns NULL, or why nothing can be recorded. Settings come from the environment. */
EXPORT const char *urtrace_attach(char **arguments) {
  if (!collector_start(arguments)) return "the URTRACE_* variables are not valid";
  attached_late = true;
  if (!dlopen(bridge_path(), RTLD_NOW)) return dlerror();
  if (!counts.added) return "the program defines __gmon_start__, as one built with -pg does";
  process_open();
  return memory_was_searched ? NULL : "/proc/self/mem cannot be read";
}

EXPORT int urtrace_hooked_anything(void) { return hooked_anything; }

EXPORT int urtrace_sycl_started_early(void) { return sycl_started_early; }

static int find_unseen(struct dl_phdr_info *info, size_t size, void *name) {
  (void)info, (void)size;
  FOR_EACH_MAP(map, _r_debug.r_map) {
    struct object object = object_read(map);
    if (!is_seen(map) && collector_would_hook(&object)) *(const char **)name = map->l_name;
  }
  return 1;
}

/* A runtime with no _init is hooked only when another library is loaded. NULL if there is none. */
EXPORT const char *urtrace_unhooked_library(void) {
  const char *name = NULL;
  dl_iterate_phdr(find_unseen, &name);
  return name;
}
