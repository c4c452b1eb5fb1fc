/* The line that this thread is running in CPython. A thread's frames do not change while it is in
 * a call, whoever holds the GIL, so they are read as they lie. */
#pragma once
#include "hooks/elf.h"

struct python_text {
  struct span bytes;
  u8 width; /* of a character */
};

struct python_site {
  const u8 *code; /* NULL if there is none */
  int offset;
};

/* Call for every object, the executable too. */
void python_object_opened(const struct object *object);
void python_object_closed(const struct link_map *map);
/* Whether the process has an interpreter whose frames cannot be read. */
bool python_is_unknown(void);

/* The innermost frame of the user's own code or, if there is none, the innermost. */
struct python_site python_site(void);
/* Depends on no address, as a notebook's code objects come and go. */
u64 python_key(struct python_site site);
struct python_text python_file(struct python_site site);
struct python_text python_function(struct python_site site);
int python_line(struct python_site site);
