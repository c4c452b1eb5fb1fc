/* Functions that were hooked after their addresses had been handed out. Those addresses lie in
 * offset tables, in static variables and, for ctypes or cffi, on the heap. */
#pragma once
#include "hooks/elf.h"

void moves_add(const void *from, const void *to);
/* Calls `hook`, and adds the definitions that it redirects. */
void moves_watch(const struct object *object, void (*hook)(const struct object *object));
/* Whether any is a runtime's function, as opposed to a mark or one of libc's. */
bool moves_lead_to_hooks(void);

/* Also binds the imports that were redirected for this object alone. */
void moves_apply_to_object(const struct object *object);
/* False if the process's memory cannot be searched. */
bool moves_apply_to_heap(void);
void moves_clear(void);
