/* Between the proof's driver and its generated callers and callees. */
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef struct {
  _Alignas(16) unsigned char bytes[64];
} slot;
struct value {
  const void *at;
  size_t size;
};
struct function {
  void (*call)(void *target, const slot *arguments);
  void *target;
};

#define VALUE(variable) {&variable, sizeof variable}

extern const struct function functions[];
void report(const void *at, size_t size);
/* Reports what a callee received and writes its outputs. Gives the value to return. */
const void *serve(uint32_t function, size_t count, const struct value *received);
