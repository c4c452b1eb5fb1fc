/* The value of URTRACE_INJECT. docs/faults.md describes it. */
#pragma once
#include "faults/names.h"

#define RULE_LIMIT 32
#define WORD_LIMIT 128

struct rule {
  char functions[WORD_LIMIT];
  char error[WORD_LIMIT]; /* empty for a delay */
  u64 delay_ns;
  u64 first, last; /* of the calls that it acts on, counted from 1 */
  double chance;
  u64 site; /* if not 0, only calls from there are counted */
};

struct rules {
  unsigned count;
  struct rule rules[RULE_LIMIT];
  u64 seed;
  bool caps_memory;
  u64 memory;
};

/* `rules` must be zeroed. Returns false, with PROBLEM_LIMIT bytes that say why. */
bool rules_read(const char *text, struct rules *rules, char *problem);
/* Whether a rule acts on a function of a release and, if it is a failure, with which status. */
bool rule_applies(const struct rule *rule, const struct plan *plan, unsigned index,
                  int32_t *status);
