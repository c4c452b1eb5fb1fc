#include "start/restart.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#define SELF "/proc/self/exe"
/* The kernel allows 6 MiB of arguments at most. */
#define COMMAND_LIMIT (6 * MIB)

static u64 auxiliary_value(char **arguments, u64 type) {
  while (*arguments++);
  while (*arguments++) /* the original environment */
    ;
  for (const Elf64_auxv_t *entry = (const void *)arguments; entry->a_type; entry++)
    if (entry->a_type == type) return entry->a_un.a_val;
  return 0;
}

static bool is_self(const char *path) {
  struct stat self, other;
  self.st_ino = self.st_dev = other.st_ino = other.st_dev = 0;
  return !SYS(newfstatat, AT_FDCWD, SELF, &self, 0) &&
         !SYS(newfstatat, AT_FDCWD, path, &other, 0) && self.st_ino == other.st_ino &&
         self.st_dev == other.st_dev;
}

/* `ld.so [options] program`: the dynamic linker has taken its own words out of the arguments. */
static void restart_from_command_line(char **environment) {
  size_t capacity = 2 * COMMAND_LIMIT, size = 0, count = 0;
  char *text = (char *)SYS(mmap, NULL, capacity, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if ((long)text < 0) return;
  long file = SYS(openat, AT_FDCWD, "/proc/self/cmdline", O_RDONLY | O_CLOEXEC);
  for (long got; (got = SYS(read, file, text + size, COMMAND_LIMIT - size)) > 0;)
    size += (size_t)got;
  SYS(close, file);
  char **words = (char **)(text + COMMAND_LIMIT);
  for (size_t at = 0; at < size; at += text_length(text + at) + 1) words[count++] = text + at;
  if (count) SYS(execve, is_self(*words) ? *words : SELF, words, environment);
  SYS(munmap, text, capacity);
}

/* The file that was asked for is run again, rather than SELF, so that the process keeps its name.
 */
void restart(char **arguments, char **environment) {
  const char *asked_for = (const char *)auxiliary_value(arguments, AT_EXECFN);
  if (!auxiliary_value(arguments, AT_BASE)) return restart_from_command_line(environment);
  if (asked_for && is_self(asked_for)) {
    SYS(execve, asked_for, arguments, environment);
  } else if (asked_for && *arguments) {
    /* A script: the kernel has put its interpreter in front. */
    char **script = arguments + 1;
    while (*script && !text_equals(*script, asked_for)) script++;
    if (*script) SYS(execve, asked_for, script, environment);
  }
  SYS(execve, SELF, arguments, environment);
}
