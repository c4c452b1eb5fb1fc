/* What an observer puts in place of a pointer whose lengths only it knows, for the time that the
 * call is being recorded. urtrace/spec/gathered.py describes the same record to the plans. */
#pragma once
#include "base.h"

struct gathered {
  u32 count, is_read;
  const void *sizes;
  const void *value; /* if it is not read, text that says why */
};

#define GATHERED_WORDS (sizeof(struct gathered) / sizeof(u64))
#define NOT_READ(why) ((struct gathered){.value = "not read: " why})
