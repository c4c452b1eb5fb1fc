#include "hooks/libc.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "call/lane.h"
#include "hooks/hook.h"
#include "settings.h"

static char *(*their_getenv)(const char *);
static int (*their_atexit)(void (*)(void *), void *, void *);
static void (*their_exit)(int);
static int (*their_dladdr1)(const void *, Dl_info *, void **, int);

const char *application_getenv(const char *name) {
  return their_getenv ? their_getenv(name) : getenv(name);
}

void application_at_exit(void (*handler)(void *)) {
  if (their_atexit) their_atexit(handler, NULL, NULL);
}

const char *bridge_path(void) {
  static char path[PATH_LIMIT];
  if (!*path) format_path(path, "%s/" BRIDGE_NAME, settings.home);
  return path;
}

/* Runtimes and programs find a library's directory from the address of one of its functions. */
static int dladdr1_through_stubs(const void *address, Dl_info *info, void **extra, int flags) {
  const struct hook *hook = hook_of_stub(address);
  int found = their_dladdr1(hook ? hook->target : address, info, extra, flags);
  const char *name = hook ? plan_at(hook->layer->plan, hook->function->name) : "";
  if (found && *name && !info->dli_sname) {
    info->dli_sname = name;
    info->dli_saddr = (void *)address;
  }
  return found;
}

static int dladdr_through_stubs(const void *address, Dl_info *info) {
  return dladdr1_through_stubs(address, info, NULL, 0);
}

static void replace_dladdr(const struct object *object) {
  const ElfW(Sym) *original = object_definition(object, "dladdr1");
  if (their_dladdr1 || !original || !object_unprotect(object)) return;
  their_dladdr1 = object_address(object, original);
  /* Each has a symbol for every version. */
  for (size_t i = 1, count = object_symbol_count(object); i < count; i++) {
    const char *name = object->strings + object->symbols[i].st_name;
    if (!strcmp(name, "dladdr")) object_point(object, &object->symbols[i], dladdr_through_stubs);
    if (!strcmp(name, "dladdr1")) object_point(object, &object->symbols[i], dladdr1_through_stubs);
  }
  object_protect(object);
}

/* Python's multiprocessing ends every child so, and each would leave its buffers in the trace. */
static void exit_tidily(int status) {
  lanes_close(false);
  their_exit(status);
}

void libc_opened(const struct object *object) {
  bool is_libc = !strcmp(object->file_name, "libc.so.6");
  if (is_libc || !strcmp(object->file_name, "libdl.so.2")) replace_dladdr(object);
  const ElfW(Sym) *getenv_symbol = is_libc ? object_definition(object, "getenv") : NULL;
  if (their_getenv || !getenv_symbol) return;
  their_getenv = object_address(object, getenv_symbol);
  their_atexit = object_address(object, object_definition(object, "__cxa_atexit"));
  ElfW(Sym) *exit_symbol = object_definition(object, "_exit");
  their_exit = object_address(object, exit_symbol);
  object_redirect(object, exit_symbol, exit_tidily);
  const ElfW(Sym) *program_break = object_definition(object, "__curbrk");
  heap_start = (uintptr_t)SYS(brk, 0);
  if (program_break) heap_end = object_address(object, program_break);
}
