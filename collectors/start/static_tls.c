#include "start/static_tls.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "start/allocator_tls.h"
#include "start/restart.h"

#define TUNABLE "glibc.rtld.optional_static_tls="
#define GLIBC_DEFAULT 512
/* Not worth a restart: most C++ programs use a few words of libstdc++'s. */
#define FITS_ANYWAY 128
/* The two variables that a restart appends. glibc reads every GLIBC_TUNABLES, and the last wins. */
#define RESERVE "URTRACE_STATIC_TLS="
#define TUNABLES "GLIBC_TUNABLES="
/* What they are renamed to, in place: shells and setproctitle write to their environment. */
#define USED_RESERVE "URTRACE_TLS_NEEDED="
#define USED_TUNABLES "URTRACE_TUNING="
_Static_assert(sizeof RESERVE == sizeof USED_RESERVE && sizeof TUNABLES == sizeof USED_TUNABLES,
               "names");

/* aarch64's linkers do not mark the libraries that need it. */
#ifdef __aarch64__
#define ANY_TLS_MAY_BE_STATIC true
#else
#define ANY_TLS_MAY_BE_STATIC false
#endif

static char **arguments, **environment;
static size_t own_count; /* the program's variables, without ours */
static u64 reserved, needed;
static bool settled;

void static_tls_start(char **given_arguments, char **given_environment) {
  arguments = given_arguments;
  environment = given_environment;
  while (environment[own_count]) own_count++;
  if (own_count < 2 || !text_after(environment[own_count - 2], RESERVE) ||
      !text_after(environment[own_count - 1], TUNABLES))
    return;
  own_count -= 2;
  reserved = strtoull(environment[own_count] + strlen(RESERVE), NULL, 10);
  /* Children work out their own. The entries stay, since the auxiliary vector lies after them. */
  memcpy(environment[own_count], USED_RESERVE, strlen(USED_RESERVE));
  memcpy(environment[own_count + 1], USED_TUNABLES, strlen(USED_TUNABLES));
}

static u64 users_reserve(void) {
  u64 reserve = GLIBC_DEFAULT;
  for (size_t i = 0; i < own_count; i++) {
    const char *setting = strstr(environment[i], TUNABLE);
    if (setting && text_after(environment[i], TUNABLES))
      reserve = strtoull(setting + strlen(TUNABLE), NULL, 0);
  }
  return reserve;
}

static u64 tls_size(const struct object *object) {
  size_t count;
  for (const ElfW(Phdr) *segment = object_segments(object, &count); count--; segment++)
    if (segment->p_type == PT_TLS) return segment->p_memsz + segment->p_align;
  return 0;
}

static bool has_static_access(const struct object *object) {
  return object->uses_static_tls || ANY_TLS_MAY_BE_STATIC || !*object->map->l_name;
}

/* A library's TLS must also be static if another object reaches into it that way. */
static u64 borrowed(const struct object *user, const struct object *owner) {
  u64 size = has_static_access(user) && !has_static_access(owner) ? tls_size(owner) : 0;
  for (size_t i = 1, count = size > FITS_ANYWAY ? object_symbol_count(user) : 0; i < count; i++) {
    const ElfW(Sym) *symbol = &user->symbols[i];
    if (symbol->st_shndx == SHN_UNDEF && ELF64_ST_TYPE(symbol->st_info) == STT_TLS &&
        object_definition(owner, user->strings + symbol->st_name))
      return size;
  }
  return 0;
}

void static_tls_object_opened(const struct object *object) {
  /* glibc does reserve libc's. */
  if (settled || !strcmp(object->file_name, "libc.so.6")) return;
  u64 own = tls_size(object);
  if (has_static_access(object) || (own && allocator_tls_make_static(object))) needed += own;
  if (object->uses_static_tls || own > FITS_ANYWAY)
    for (const struct link_map *map = object->map->l_prev; map; map = map->l_prev) {
      struct object earlier = object_read(map);
      needed += borrowed(object, &earlier) + borrowed(&earlier, object);
    }
  if (needed <= reserved) return;
  char reserve[64], tunable[96], *changed[own_count + 3];
  snprintf(reserve, sizeof reserve, RESERVE "%lu", needed);
  snprintf(tunable, sizeof tunable, TUNABLES TUNABLE "%lu", users_reserve() + needed);
  memcpy(changed, environment, own_count * sizeof *changed);
  memcpy(changed + own_count, (char *[]){reserve, tunable, NULL}, 3 * sizeof *changed);
  restart(arguments, changed);
  settled = true;
}

void static_tls_settle(void) { settled = true; }
