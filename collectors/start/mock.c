#include "start/mock.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "settings.h"
#include "start/restart.h"

#define ADAPTER "liburtrace-adapter-"
#define DRIVER "liburtrace-icd.so"
/* It has to go: the ocl-icd in pyopencl's wheel corrupts the heap if it is empty. */
#define OTHER_DRIVERS "OCL_ICD_FILENAMES="
#define PLATFORM_LIMIT 4

static char home[PATH_LIMIT];

/* The user's own adapters stay. Ours come last, one for each platform. */
static char *adapters_variable(const char *platforms) {
  const char *given = getenv("UR_ADAPTERS_FORCE_LOAD");
  const char *end = given ? strstr(given, ADAPTER) : NULL;
  while (end && end > given && *end != '"') end--;
  int kept = (int)(end ? greatest((u64)(end - given), 1) - 1 : given ? strlen(given) : 0);
  char *entry = malloc((size_t)kept + (PLATFORM_LIMIT + 1) * (PATH_LIMIT + 64));
  if (!entry) return NULL;
  char *at = entry + sprintf(entry, "UR_ADAPTERS_FORCE_LOAD=%.*s", kept, given ? given : "");
  for (int i = 0; platforms && i < PLATFORM_LIMIT; i++, platforms = strchr(platforms + 1, ','))
    at += sprintf(at, "%s\"%s/" ADAPTER "%d.so\"", i || kept ? "," : "", home, i);
  return entry;
}

static char *path_variable(const char *name, const char *file) {
  char *entry;
  return asprintf(&entry, "%s=%s/%s", name, home, file) < 0 ? NULL : entry;
}

static bool restart_with(char **arguments, char **environment, char **entries, size_t count) {
  size_t size = 0, present = 0;
  bool has_others = false;
  while (environment[size]) size++;
  char *changed[size + count + 1], **next = changed;
  for (; *environment; environment++) {
    if (!strncmp(*environment, OTHER_DRIVERS, strlen(OTHER_DRIVERS))) {
      has_others = true;
      continue;
    }
    size_t i = 0;
    while (i < count && strncmp(*environment, entries[i], strcspn(entries[i], "=") + 1)) i++;
    if (i == count)
      *next++ = *environment;
    else if (!strcmp(*environment, entries[i]))
      present |= 1u << i;
  }
  if (present == (1u << count) - 1 && !has_others) return true;
  memcpy(next, entries, count * sizeof *next), next[count] = NULL;
  restart(arguments, changed);
  return false;
}

void mock_start(char **arguments, char **environment) {
  const char *platforms = getenv("URTRACE_MOCK");
  Dl_info self;
  if (!platforms || !*platforms || !strcmp(platforms, "0") || !dladdr(home, &self)) return;
  const char *slash = strrchr(self.dli_fname, '/');
  format_path(home, "%.*s/mock", (int)(slash ? slash - self.dli_fname : 0), self.dli_fname);
  char *entries[] = {adapters_variable(platforms), path_variable("OCL_ICD_VENDORS", ""),
                     path_variable("ZE_ENABLE_ALT_DRIVERS", "liburtrace-level-zero.so")};
  if (!entries[0] || !entries[1] || !entries[2] ||
      !restart_with(arguments, environment, entries, LENGTH(entries))) {
    complain("cannot start the program again on the mock device", *arguments ? *arguments : "");
    SYS(exit_group, 126); /* rather than run on a real one */
  }
  for (size_t i = 0; i < LENGTH(entries); i++) free(entries[i]);
}

const char *mock_library_for(const char *name) {
  static char path[PATH_LIMIT]; /* libraries load one at a time */
  const char *file = strrchr(name, '/') ? strrchr(name, '/') + 1 : name;
  if (*home && !strcmp(name, DRIVER)) return format_path(path, "%s/" DRIVER, home) ? path : name;
  if (!*home || strncmp(file, "libamdhip64", strlen("libamdhip64"))) return name;
  const char *version = strstr(file, ".so.");
  bool is_known = version && version[4] >= '5' && version[4] <= '7';
  return format_path(path, "%s/libamdhip64%.5s", home, is_known ? version : ".so") ? path : name;
}
