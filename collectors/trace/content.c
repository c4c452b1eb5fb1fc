#include "trace/content.h"

#include <string.h>

static u64 fold(u64 a, u64 b) {
  __uint128_t product = (__uint128_t)a * b;
  return (u64)product ^ (u64)(product >> 64);
}

/* Each step can be undone, so two contents that differ in one block never share a state. */
static void mix(u64 state[2], u64 a, u64 b) {
  state[0] ^= a;
  state[1] ^= b;
  state[0] += fold(state[1], 0x9e3779b97f4a7c15);
  state[1] += fold(state[0], 0xd1342543de82ef95);
}

READS_FOREIGN struct content content_identify(struct span bytes) {
  u64 state[2] = {0x243f6a8885a308d3, 0x13198a2e03707344}, rest[2] = {0};
  size_t at = 0;
  for (; at + sizeof rest <= bytes.size; at += sizeof rest)
    mix(state, load_integer(bytes.start + at, 8), load_integer(bytes.start + at + 8, 8));
  for (size_t i = 0; at + i < bytes.size; i++) rest[i / 8] |= (u64)bytes.start[at + i] << i % 8 * 8;
  mix(state, rest[0], rest[1]);
  mix(state, bytes.size, 0);
  struct content content = {.size = bytes.size};
  memcpy(content.hash, state, sizeof state);
  return content;
}

void content_name(const struct content *content, char name[CONTENT_NAME_SIZE]) {
  for (size_t i = 0; i < sizeof content->hash; i++) {
    *name++ = "0123456789abcdef"[content->hash[i] >> 4];
    *name++ = "0123456789abcdef"[content->hash[i] & 15];
  }
  *name = 0;
}

int content_store(const struct content *content, struct span bytes) {
  char path[NAME_LIMIT] = "contents/";
  content_name(content, path + strlen(path));
  if (trace_has(path)) return 0;
  return trace_publish(path, &(struct iovec){(void *)bytes.start, bytes.size}, 1);
}
