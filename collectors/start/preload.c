/* liburtrace.so, for plain LD_PRELOAD. A preloaded library cannot see dlsym or deep binding, so
 * this one only starts the program again under the collector. It runs before every other
 * constructor, libc's included, and takes itself out of LD_PRELOAD, which AddressSanitizer needs.
 */
#include <fcntl.h>
#include <link.h>

#include "start/restart.h"

#define COLLECTOR "liburtrace-collector.so"
#define PATH_LIMIT 4096

static char *append(char *end, const char *text) {
  while ((*end = *text++)) end++;
  return end;
}

static char *append_number(char *end, u64 number) {
  if (number >= 10) end = append_number(end, number / 10);
  return append(end, (char[]){(char)('0' + number % 10), 0});
}

static char *file_name(const char *path) {
  const char *name = path;
  for (; *path; path++)
    if (*path == '/') name = path + 1;
  return (char *)name;
}

static const char *variable(char **environment, const char *name_and_equals) {
  for (const char *value; *environment; environment++)
    if ((value = text_after(*environment, name_and_equals))) return value;
  return "";
}

static const char *own_path(void) {
  const struct link_map *map = _r_debug.r_map;
  while (map && map->l_ld != _DYNAMIC) map = map->l_next;
  return map ? map->l_name : "";
}

/* Beside the file itself, even if it was named through a link or a relative path. */
static bool find_collector(char *path) {
  char link[64];
  long file = SYS(openat, AT_FDCWD, own_path(), O_PATH | O_CLOEXEC);
  if (file < 0) return false;
  append_number(append(link, "/proc/self/fd/"), (u64)file);
  long length = SYS(readlinkat, AT_FDCWD, link, path, PATH_LIMIT - sizeof COLLECTOR);
  SYS(close, file);
  if (length <= 0) return false;
  path[length] = 0;
  append(file_name(path), COLLECTOR);
  return true;
}

/* Copies a list of paths without those of this file name. Returns whether there were any. */
static bool copy_without(char *start, const char *list, const char *name, char other_separator) {
  bool found = false;
  char *end = start;
  for (; *list; list += !!*list) {
    char *entry = end + (end != start), *at = entry;
    while (*list && *list != ':' && *list != other_separator) *at++ = *list++;
    *at = 0;
    if (text_equals(file_name(entry), name)) {
      found = true;
    } else if (*entry) {
      if (end != start) *end = ':';
      end = at;
    }
  }
  *end = 0;
  return found;
}

static bool write_output(char *entry, const char *given) {
  char *end = append(entry, "URTRACE_OUTPUT=");
  if (*given != '/') {
    long size = SYS(getcwd, end, PATH_LIMIT);
    if (size <= 0) return false;
    end = append(end + size - 1, "/");
  }
  end = append(end, given);
  if (!*given) append_number(append(end, "urtrace-"), (u64)SYS(getpid));
  return true;
}

__attribute__((constructor)) static void start(int count, char **arguments, char **environment) {
  const char *preloads = variable(environment, "LD_PRELOAD=");
  const char *auditors = variable(environment, "LD_AUDIT=");
  const char *given_output = variable(environment, "URTRACE_OUTPUT=");
  char preload[text_length(preloads) + 16], audit[text_length(auditors) + PATH_LIMIT + 16];
  char output[text_length(given_output) + PATH_LIMIT + 64];
  char *other_preloads = append(preload, "LD_PRELOAD="),
       *other_auditors = append(audit, "LD_AUDIT=");
  if (!copy_without(other_preloads, preloads, file_name(own_path()), ' ')) return;
  copy_without(other_auditors, auditors, COLLECTOR, ':');
  char *end = append(other_auditors + text_length(other_auditors), *other_auditors ? ":" : "");

  for (count = 0; environment[count];) count++;
  char first[48], *changed[count + 5], **next = changed;
  for (char **entry = environment; *entry; entry++)
    if (!text_after(*entry, "LD_PRELOAD=") && !text_after(*entry, "LD_AUDIT=") &&
        !text_after(*entry, "URTRACE_OUTPUT=") && !text_after(*entry, "URTRACE_FIRST_PID="))
      *next++ = *entry;
  if (*other_preloads) *next++ = preload;
  *next++ = audit;
  *next++ = output;
  append_number(append(*next++ = first, "URTRACE_FIRST_PID="), (u64)SYS(getpid));
  *next = NULL;
  if (find_collector(end) && write_output(output, given_output)) restart(arguments, changed);
  static const char message[] =
      "urtrace: not recording: could not restart the program with LD_AUDIT\n";
  SYS(write, 2, message, sizeof message - 1);
}
