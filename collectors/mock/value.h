/* A property's value, and how it is laid out for the API that asks. */
#pragma once
#include "mock/object.h"

struct symbol {
  const char *name, *short_name; /* the short one is the same in every API: "gpu" */
  u64 value;
};

struct field {
  enum { INTEGER, REAL, TEXT, TEXT_POINTER, HANDLE } type;
  u32 offset, size;
  const struct symbol *symbols;
};

/* Of size 0, it is one string of any length. */
struct layout {
  u32 size, field_count;
  bool is_list;
  const struct field *fields;
};

struct query {
  u64 selector;
  const char *name;
  const struct layout *layout;
  enum property property;
  u8 skip; /* the answer is this element of a list */
};

struct buffer {
  u8 *bytes;
  size_t size, capacity;
};

u8 *buffer_grow(struct buffer *buffer, size_t more);

/* Reads the text of a value, as TOML writes it. Returns false if the layout cannot hold it, or
 * if none of its names are the layout's. A name of another API's counts as 0. */
bool value_encode(const char *text, const struct layout *layout, unsigned skip, struct buffer *out);
/* Appends the next number, word or unquoted string to `token`. Returns false at the end. */
bool value_next(const char **at, struct buffer *token, bool *is_quoted);
u64 symbol_value(const struct symbol *symbols, const char *name);
