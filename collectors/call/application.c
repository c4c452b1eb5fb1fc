#include "call/application.h"

#include "call/lane.h"
#include "hooks/library.h"

bool application_can_read(const void *start, size_t size) {
  const struct stack *stack = own_lane ? &own_lane->stack : &(struct stack){0};
  return start && memory_readable(stack, start, size) == size;
}

READS_FOREIGN u64 application_word(u64 address) {
  return application_can_read((const void *)address, sizeof(u64)) ? *(const loose64 *)address : 0;
}

void *unhooked(void *address) {
  const struct hook *hook = hook_of_stub(address);
  return hook ? hook->target : address;
}

void *function_in(const struct library *library, const char *name) {
  if (!library) return NULL;
  struct object object = object_read(library->map);
  const ElfW(Sym) *symbol = object_definition(&object, name);
  return symbol ? unhooked(object_address(&object, symbol)) : NULL;
}

void *function_beside(const struct hook *hook, const char *name) {
  return function_in(library_at(hook->layer->api, (uintptr_t)hook->target), name);
}
