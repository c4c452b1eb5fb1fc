/* Every output that is not a new object is a property of the call's subject. Its value is the
 * first of: the description's, what a call has kept, the model's present state, the default. */
#pragma once
#include "mock/call.h"
#include "mock/value.h"

struct value {
  enum { ABSENT, NUMBER, OBJECT, BYTES, WRITTEN, REFUSED } type;
  u64 number; /* for REFUSED, the cause */
  const void *pointer;
  size_t size;
};

struct kept {
  struct kept *next;
  enum property property;
  int type;
  u64 number;
  size_t size;
  u8 bytes[]; /* with a zero after them */
};

/* On the object that the call has created, or else on its subject. */
bool keep_number(struct call *call, enum property property, u64 number);
bool keep_bytes(struct call *call, enum property property, const void *bytes, size_t size);
bool keep_text(struct call *call, enum property property, const char *text);
bool keep_symbol(struct call *call, enum property property, const char *symbol);
const struct kept *kept_find(const struct object *object, enum property property);
/* What a call has kept on the object of a handle, or 1. */
u64 kept_factor(u64 handle, enum property property);
void properties_forget(struct object *object);

struct value property_state(const struct object *object, enum property property);
double property_number(const struct object *object, enum property property);
u64 property_integer(const struct object *object, enum property property,
                     const struct layout *layout);

/* Sorted by selector. */
struct queries {
  const struct query *all;
  size_t count;
};

/* Null if there is none, which the functions below refuse. */
const struct query *query_select(const struct queries *queries, u64 selector);
/* The size-then-value protocol. */
bool answer_sized(struct call *call, const struct query *query, void *out, u64 capacity, u64 *size);
/* The count-then-fill protocol. */
bool answer_counted(struct call *call, const struct query *query, void *out, u64 capacity,
                    u32 *count);
/* Fills `size` bytes, or with 0 as many as the answer has. */
bool answer(struct call *call, const struct query *query, void *out, u64 size);
bool keep_setting(struct call *call, const struct query *query, const void *value);
