/* What observers need of the application: its memory, and its runtimes' own functions. */
#pragma once
#include "hooks/hook.h"

bool application_can_read(const void *start, size_t size);
/* 0 if it cannot be read. */
u64 application_word(u64 address);

/* The function behind a stub. Any other address is returned as it is. */
void *unhooked(void *address);
/* A library's function, unhooked. NULL if it has none of that name, or with no library. */
void *function_in(const struct library *library, const char *name);
/* The same for the library that a hook leads to. */
void *function_beside(const struct hook *hook, const char *name);
