#include "settings.h"

#include <dlfcn.h>
#include <locale.h>
#include <regex.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>

#include "plan.h"

struct settings settings;

static char *api_list;
static regex_t filter;
static bool filtered;

void complain(const char *problem, const char *subject) {
  const char *pieces[] = {"urtrace: ", problem, ": ", subject, "\n"};
  struct iovec line[LENGTH(pieces)];
  for (size_t i = 0; i < LENGTH(pieces); i++)
    line[i] = (struct iovec){(void *)pieces[i], strlen(pieces[i])};
  SYS(writev, 2, line, LENGTH(line));
}

bool format_path(char *path, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  int length = vsnprintf(path, PATH_LIMIT, format, arguments);
  va_end(arguments);
  return length >= 0 && length < PATH_LIMIT;
}

static const char *variable(const char *name) {
  const char *value = getenv(name);
  return value && *value ? value : NULL;
}

static bool refuse(const char *problem, const char *value) {
  complain(problem, value);
  return false;
}

static bool is_on(const char *name) { return variable(name) && strcmp(variable(name), "0"); }

static bool read_size(const char *name, u64 *size) {
  static const char units[] = "KMGT";
  const char *text = variable(name);
  if (!text) return true;
  char *rest;
  double bytes = strtod(text, &rest);
  rest += strspn(rest, " ");
  const char *unit = *rest ? strchr(units, *rest & ~0x20) : NULL;
  if (unit) bytes *= (double)(KIB << 10 * (unit - units)), rest++;
  bool ends_well = !*rest || !strcasecmp(rest, "B") || (unit && !strcasecmp(rest, "iB"));
  if (!ends_well || !(bytes >= MIB && bytes < 0x1p63))
    return refuse("not recording, as this is not a size of 1M or more", name);
  *size = (u64)bytes;
  return true;
}

static bool is_word(const char *word, size_t length, const char *name) {
  return strlen(name) == length && !strncasecmp(word, name, length);
}

#define FOR_EACH_API(word, length)                                                        \
  for (const char *word = api_list; (length = strcspn(word += strspn(word, ", "), ", ")); \
       word += length)

/* The APIs are those that have a plan. */
static bool read_apis(void) {
  const char *list = variable("URTRACE_API");
  size_t length;
  if (!list || !(api_list = strdup(list))) return true;
  FOR_EACH_API(word, length) {
    unsigned i = 0;
    while (i < plan_count && !is_word(word, length, plan_at(plans[i], plans[i]->api))) i++;
    if (i == plan_count)
      return refuse(
          "not recording, as URTRACE_API is not a list of the APIs in `urtrace spec list`", list);
  }
  return true;
}

static bool read_filter(void) {
  const char *pattern = variable("URTRACE_FILTER");
  filtered = pattern;
  return !filtered || !regcomp(&filter, pattern, REG_EXTENDED) ||
         refuse("not recording, as URTRACE_FILTER is not a POSIX extended regex", pattern);
}

static bool read_output(const char *output) {
  char directory[PATH_LIMIT];
  bool fits = *output == '/' ? format_path(settings.output, "%s", output)
                             : SYS(getcwd, directory, sizeof directory) > 0 &&
                                   format_path(settings.output, "%s/%s", directory, output);
  return fits || refuse("not recording, as URTRACE_OUTPUT has no usable path", output);
}

static bool find_home(void) {
  Dl_info self;
  if (!dladdr(&settings, &self) || !realpath(self.dli_fname, settings.home)) return false;
  *strrchr(settings.home, '/') = 0;
  return true;
}

bool settings_read(void) {
  const char *output = variable("URTRACE_OUTPUT");
  settings.no_device_timing = is_on("URTRACE_NO_DEVICE_TIMING");
  settings.stacks = is_on("URTRACE_STACKS");
  settings.paused = is_on("URTRACE_PAUSED");
  settings.hip_tables = is_on("URTRACE_HIP_TABLES");
  settings.eager = is_on("URTRACE_EAGER");
  if (!output || !read_output(output) || !find_home()) return false;
  plans_load();
  return read_apis() && read_filter() && read_size("URTRACE_LAST", &settings.last) &&
         read_size("URTRACE_MAX_SIZE", &settings.max_size);
}

bool settings_want_api(const char *api) {
  if (!api_list || !strcmp(api, "urtrace")) return true;
  size_t length;
  FOR_EACH_API(word, length) {
    if (is_word(word, length, api)) return true;
  }
  return false;
}

bool settings_want_function(const char *name) {
  if (!filtered) return true;
  /* An audit library's libc did not start this thread, so its character tables are unset. */
  locale_t before = uselocale(LC_GLOBAL_LOCALE);
  regmatch_t match;
  bool found = !regexec(&filter, name, 1, &match, 0) && !match.rm_so && !name[match.rm_eo];
  uselocale(before);
  return found;
}
