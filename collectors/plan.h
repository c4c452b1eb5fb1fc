/* A capture plan: one spec, compiled by urtrace/record/plan_file.py for this machine's ABI.
 * Every u32 that names a string, list or table is its offset from the start of the plan. */
#pragma once
#include "base.h"

/* Change it with the layout: plans that a user added under an older release are then ignored. */
#define PLAN_MAGIC "urtplan1"

/* An integer among the arguments, or in the record around a pointer. */
struct operand {
  u16 from;
  u8 size; /* 0 if there is none */
  u8 indirect;
};

enum op_code {
  OP_END,
  /* Captures. */
  OP_POINTER,
  OP_CHOICE,
  OP_CHAIN,
  OP_IN_PLACE, /* a record in a union or, if indirect, one that the ABI passes by address */
  /* Actions, which change what the callee or the caller sees. */
  OP_CALLBACK,
  OP_ENTRY_POINT,
  OP_ADAPTER_TABLE,
  OP_KEEP_CAPACITY, /* copies an in/out count into the frame, to limit an output array by it */
};

enum op_flag {
  OP_ONLY_ON_SUCCESS = 1,
  OP_ZERO_IS_OPEN = 2,
  OP_CONTENT = 4,
  OP_OWN_SCOPE = 8, /* the elements are records, so their operands are their own fields */
  OP_PARAMETER = 16,
  OP_INDIRECT = 32,
  OP_PLAIN = 64, /* no terminator, content, children or indirect operand */
  OP_PLAIN_CHOICE = 128,
};

struct op {
  u8 code, flags;
  u16 from, to;
  u16 stride; /* bytes between places where a terminator may be, or 0 */
  u32 size;   /* of an element; a choice's table, less one; a callback's function */
  u32 unit;   /* bytes that an operand counts in */
  u32 most;   /* a constant limit in bytes, or UINT32_MAX */
  u32 children;
  struct operand operands[2];
  u64 first_mask; /* the first operand's bits, or 0 if there is none */
};

/* A table with open addressing by the value's low bits. A free entry leads to the default. */
struct choice_case {
  u64 value;
  u32 ops, is_free;
};

/* Eight bytes from the frame. A narrower value is overwritten by whatever follows it. */
struct copy {
  u16 from, to;
};

#define COPY_LIMIT 29

struct part {
  u16 size, copy_count;
  u32 ops, actions;
  struct copy copies[COPY_LIMIT];
};

/* Where the ABI puts a parameter. */
struct location {
  u16 from, size; /* a size of 0 stands for its address */
};

enum status_source { STATUS_NONE, STATUS_RETURNED, STATUS_POINTED_TO };

enum function_flag {
  FUNCTION_CALLBACK = 1,
  FUNCTION_IN_TABLE = 2,
  FUNCTION_LASTS = 4, /* it makes a kernel or a queue, which calls long after it will use */
};

struct function {
  struct part inputs, outputs;
  u64 creates, uses; /* a bit for each handle type */
  u32 name, locations;
  u16 location_count, status_from;
  u8 status, flags;
  /* If the signature is certain and has no floats, the words that it passes on the stack. If not,
   * ANY_SIGNATURE: then every argument register and 32 words are forwarded. */
  u8 stack_words, padding;
};

struct table {
  u32 name, count, slots; /* each slot is a u16 function, or NO_FUNCTION */
};
#define NO_FUNCTION UINT16_MAX

enum plan_flag { PLAN_STABLE = 1, PLAN_WRAPS_HANDLES = 2 };

struct plan {
  char magic[8];
  u32 size, flags;
  u32 api, anchor, marker;
  u32 prefixes, not_functions, runtime_names, runtime_symbols; /* strings, then an empty one */
  u32 function_count, functions; /* then one that records raw words, and one to fill each table */
  u32 by_name;                   /* u16 functions, sorted */
  u32 table_count, tables;
  u32 device_size, device; /* device/roles.h; empty for an API with no devices */
  u32 faults;              /* faults/roles.h */
  u32 spec_size, spec;
};

INLINE const void *plan_at(const struct plan *plan, u32 offset) {
  return (const u8 *)plan + offset;
}

INLINE const struct function *plan_function(const struct plan *plan, u32 index) {
  return (const struct function *)plan_at(plan, plan->functions) + index;
}

INLINE unsigned function_index(const struct plan *plan, const struct function *function) {
  return (unsigned)(function - plan_function(plan, 0));
}

INLINE const struct function *plan_raw_function(const struct plan *plan) {
  return plan_function(plan, plan->function_count);
}

#define FOR_EACH_STRING(string, list) \
  for (const char *string = (list); *string; string += __builtin_strlen(string) + 1)

/* The plans that were installed with the collector, then those that the user added. */
#define PLAN_LIMIT 64
extern const struct plan *plans[PLAN_LIMIT];
extern unsigned plan_count;

void plans_load(void);
const struct function *plan_find(const struct plan *plan, const char *name);
/* Whether a symbol of this name is a function of the API, known to the plan or not. */
bool plan_claims(const struct plan *plan, const char *name);
