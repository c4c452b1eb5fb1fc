/* The collector's entry points: the dynamic linker reports each object before anything binds. */
#include <string.h>

#include "call/lane.h"
#include "call/observer.h"
#include "hooks/libc.h"
#include "hooks/library.h"
#include "hooks/tables.h"
#include "hooks/xpti.h"
#include "settings.h"
#include "start/static_tls.h"
#include "trace/notes.h"

static bool recording;

__attribute__((constructor)) static void start(int count, char **arguments, char **environment) {
  (void)count;
  static_tls_start(arguments, environment);
  recording = settings_read() && process_start();
  if (!recording) return;
  notes_start(arguments);
  plans_load();
  if (!plan_count) complain("not recording, as the installation has no plans", settings.home);
}

/* An audit library's destructors run after all of the application's. */
__attribute__((destructor)) static void finish(void) {
  if (!recording) return;
  observers_exit();
  lanes_close(true);
}

EXPORT unsigned la_version(unsigned version) {
  return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* Lets a program find the bridge by name, for its ranges, exactly when it is traced. */
EXPORT char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
  (void)cookie;
  bool is_bridge = recording && flag == LA_SER_ORIG && !strcmp(name, BRIDGE_NAME);
  return (char *)(is_bridge ? bridge_path() : name);
}

EXPORT unsigned la_objopen(struct link_map *map, Lmid_t namespace, uintptr_t *cookie) {
  (void)namespace, (void)cookie;
  struct object object = object_read(map);
  /* An executable's calls to its own definitions go through no symbol. What they load is hooked. */
  if (!*map->l_name || !object.symbols) return 0;
  static_tls_object_opened(&object);
  if (!recording) return 0;
  libc_opened(&object);
  library_opened(&object);
  tables_object_opened(&object);
  xpti_object_opened(&object);
  return 0;
}

EXPORT void la_activity(uintptr_t *cookie, unsigned flag) {
  (void)cookie;
  if (flag == LA_ACT_CONSISTENT) static_tls_settle();
}

EXPORT unsigned la_objclose(uintptr_t *cookie) {
  const struct link_map *map = (const void *)*cookie;
  layers_forget_library((uintptr_t)map->l_ld);
  tables_object_closed(map);
  xpti_object_closed(map);
  return 0;
}
