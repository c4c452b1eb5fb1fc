/* Executes the program again. Uses no libc, which the preloaded stub runs ahead of. */
#pragma once
#include "base.h"

/* Returns only if it could not. */
void restart(char **arguments, char **environment);

INLINE size_t text_length(const char *text) {
  size_t length = 0;
  while (text[length]) length++;
  return length;
}

/* What follows `prefix` in `text`, or NULL. */
INLINE const char *text_after(const char *text, const char *prefix) {
  while (*prefix)
    if (*text++ != *prefix++) return NULL;
  return text;
}

INLINE bool text_equals(const char *text, const char *other) {
  const char *rest = text_after(text, other);
  return rest && !*rest;
}
