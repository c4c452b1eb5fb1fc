/* The audit interface: the dynamic linker reports each object before anything binds. */
#include <string.h>

#include "hooks/libc.h"
#include "settings.h"
#include "start/collector.h"
#include "start/mock.h"
#include "start/static_tls.h"
#include "start/valgrind.h"

static char **arguments, **environment;

__attribute__((constructor)) static void keep(int count, char **words, char **variables) {
  (void)count;
  arguments = words;
  environment = variables;
}

/* Called once, and only if the collector was loaded as an audit library. */
EXPORT unsigned la_version(unsigned version) {
  mock_start(arguments, environment);
  static_tls_start(arguments, environment);
  valgrind_step_aside(arguments);
  collector_start(arguments);
  return version < LAV_CURRENT ? version : LAV_CURRENT;
}

/* Lets a program find the bridge by name, for its ranges, exactly when it is traced. */
EXPORT char *la_objsearch(const char *name, uintptr_t *cookie, unsigned flag) {
  (void)cookie;
  bool is_bridge = collector_is_recording() && flag == LA_SER_ORIG && !strcmp(name, BRIDGE_NAME);
  if (is_bridge) return (char *)bridge_path();
  return (char *)(flag == LA_SER_ORIG ? mock_library_for(name) : name);
}

EXPORT unsigned la_objopen(struct link_map *map, Lmid_t namespace, uintptr_t *cookie) {
  (void)namespace, (void)cookie;
  struct object object = object_read(map);
  if (!object.symbols) return 0;
  if (*map->l_name) static_tls_object_opened(&object);
  if (collector_is_recording()) collector_object_opened(&object);
  return 0;
}

EXPORT void la_activity(uintptr_t *cookie, unsigned flag) {
  (void)cookie;
  if (flag == LA_ACT_CONSISTENT) static_tls_settle();
}

EXPORT unsigned la_objclose(uintptr_t *cookie) {
  const struct link_map *map = (const void *)*cookie;
  collector_object_closed(map, map->l_ld);
  return 0;
}
