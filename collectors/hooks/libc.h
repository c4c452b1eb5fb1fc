/* The application's libc, which is not the one that an audit library calls. */
#pragma once
#include "hooks/elf.h"

/* The file that runtimes load as their tool. The collector stands behind its functions. */
#define BRIDGE_NAME "liburtrace-bridge.so"

void libc_opened(const struct object *object);
const char *application_getenv(const char *name);
void application_at_exit(void (*handler)(void *));
const char *bridge_path(void);
