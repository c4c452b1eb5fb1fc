#include "hip/metadata.h"

#include <string.h>

enum kind { BROKEN, NUMBER, TEXT, ARRAY, MAP, OTHER };

/* A MessagePack value: a number, the length of a text, or the members of an array or map. */
struct token {
  enum kind kind;
  u64 value;
  const u8 *text;
};

static const u8 *take(struct span *rest, u64 size) {
  if (size > rest->size) return rest->size = 0, NULL;
  rest->start += size;
  rest->size -= size;
  return rest->start - size;
}

static struct token first_byte(u8 byte, unsigned *width) {
  if (byte < 0x80) return (struct token){NUMBER, byte, NULL};
  if (byte < 0xa0) return (struct token){byte < 0x90 ? MAP : ARRAY, byte & 15, NULL};
  if (byte < 0xc0) return (struct token){TEXT, byte & 31, NULL};
  if (byte >= 0xe0 || byte == 0xc0 || byte == 0xc2 || byte == 0xc3)
    return (struct token){.kind = OTHER};
  static const struct {
    u8 first, last, width, kind;
  } families[] = {{0xc4, 0xc6, 1, TEXT},  {0xca, 0xcb, 4, OTHER}, {0xcc, 0xcf, 1, NUMBER},
                  {0xd0, 0xd3, 1, OTHER}, {0xd9, 0xdb, 1, TEXT},  {0xdc, 0xdd, 2, ARRAY},
                  {0xde, 0xdf, 2, MAP}};
  for (size_t i = 0; i < LENGTH(families); i++)
    if (byte >= families[i].first && byte <= families[i].last) {
      *width = (unsigned)families[i].width << (byte - families[i].first);
      return (struct token){.kind = families[i].kind};
    }
  return (struct token){.kind = BROKEN};
}

static struct token next(struct span *rest) {
  const u8 *at = take(rest, 1);
  unsigned width = 0;
  struct token token = at ? first_byte(*at, &width) : (struct token){.kind = BROKEN};
  if (!token.kind || !(at = take(rest, width))) return rest->size = 0, (struct token){0};
  while (width--) token.value = token.value << 8 | *at++;
  if (token.kind == TEXT && !(token.text = take(rest, token.value))) token.kind = BROKEN;
  return token;
}

static void skip(struct span *rest) {
  for (u64 left = 1; left && rest->size; left--) {
    struct token token = next(rest);
    left += token.kind == MAP ? 2 * token.value : token.kind == ARRAY ? token.value : 0;
  }
}

static bool is_text(struct token token, const void *text, size_t size) {
  return token.kind == TEXT && token.value == size && !memcmp(token.text, text, size);
}

/* What starts with the value of a key in the map that `rest` starts with. Empty if it has none. */
static struct span member(struct span rest, const char *key) {
  struct token map = next(&rest);
  for (u64 i = 0; map.kind == MAP && i < map.value && rest.size; i++) {
    if (is_text(next(&rest), key, strlen(key))) return rest;
    skip(&rest);
  }
  return (struct span){0};
}

static struct token value_of(struct span map, const char *key) {
  struct span rest = member(map, key);
  return next(&rest);
}

static bool read_arguments(struct span kernel, struct signature *signature) {
  struct span rest = member(kernel, ".args");
  signature->count = 0;
  if (!rest.size) return true;
  struct token list = next(&rest);
  for (u64 i = 0; list.kind == ARRAY && i < list.value; i++, skip(&rest)) {
    struct token kind = value_of(rest, ".value_kind"), size = value_of(rest, ".size");
    if (kind.kind != TEXT || size.kind != NUMBER || size.value > UINT16_MAX) return false;
    if (kind.value > strlen("hidden_") && !memcmp(kind.text, "hidden_", strlen("hidden_")))
      continue;
    if (signature->count == MOST_ARGUMENTS) return false;
    signature->sizes[signature->count++] = (u16)size.value;
  }
  return list.kind == ARRAY;
}

bool metadata_signature(struct span metadata, struct span name, struct signature *signature) {
  struct span rest = member(metadata, "amdhsa.kernels");
  struct token list = next(&rest);
  for (u64 i = 0; list.kind == ARRAY && i < list.value && rest.size; i++, skip(&rest))
    if (is_text(value_of(rest, ".name"), name.start, name.size))
      return read_arguments(rest, signature);
  return false;
}
