/* With any audit library, glibc sizes static TLS before it has seen the program's libraries, and
 * then refuses those that need much of it, such as jemalloc and ThreadSanitizer. A generous fixed
 * reserve is no cure, since it comes out of every thread's stack. So the program is started again,
 * before any of its code has run, with just as much more as those libraries take. */
#pragma once
#include "hooks/elf.h"

void static_tls_start(char **arguments, char **environment);
void static_tls_object_opened(const struct object *object);
/* The program's own libraries are loaded: it is too late to start again. */
void static_tls_settle(void);
