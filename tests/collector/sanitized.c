/* A sanitizer cannot run in an audit library's namespace. So this is preloaded with a sanitized
 * collector, and tells it about each library as the dynamic linker would. The program binds lazily. */
#define _GNU_SOURCE
#include <link.h>
#include <string.h>

__attribute__((constructor)) static void report_libraries(void) {
  uintptr_t cookie = 0;
  la_version(LAV_CURRENT);
  la_activity(&cookie, LA_ACT_CONSISTENT);
  for (struct link_map *map = _r_debug.r_map; map; map = map->l_next)
    if (!strstr(map->l_name, "san.so")) la_objopen(map, LM_ID_BASE, &cookie);
}
