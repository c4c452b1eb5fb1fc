#include "faults/names.h"

#include <stdio.h>
#include <stdlib.h>

#define NAME_LENGTH 128

struct nearest {
  const char *name;
  unsigned distance;
};

bool name_matches(const char *pattern, const char *name) {
  const char *star = NULL, *resume = NULL;
  while (*name) {
    if (*pattern == '*')
      star = ++pattern, resume = name;
    else if (*pattern == *name)
      pattern++, name++;
    else if (star)
      pattern = star, name = ++resume;
    else
      return false;
  }
  return !pattern[strspn(pattern, "*")];
}

/* Edits, ignoring case. What is missing at the start of `given` is cheap: prefixes get left out. */
static unsigned distance(const char *given, const char *known) {
  unsigned row[NAME_LENGTH + 1], length = (unsigned)least(strlen(known), NAME_LENGTH);
  for (unsigned j = 0; j <= length; j++) row[j] = j;
  for (; *given; given++) {
    unsigned diagonal = row[0];
    row[0] += 8;
    for (unsigned j = 1; j <= length; j++) {
      unsigned changed = diagonal + 8 * ((*given | 0x20) != (known[j - 1] | 0x20));
      diagonal = row[j];
      row[j] = (unsigned)least(changed, least(row[j], row[j - 1]) + 8);
    }
  }
  return row[length];
}

static void consider(struct nearest *nearest, const char *given, const char *known) {
  unsigned apart = distance(given, known);
  if (!nearest->name || apart < nearest->distance) *nearest = (struct nearest){known, apart};
}

bool names_visit(const char *pattern, void (*visit)(const struct plan *, unsigned, void *),
                 void *context, char *problem) {
  bool found = false;
  for (unsigned p = 0; p < plan_count; p++)
    for (unsigned i = 0; i < plans[p]->function_count; i++)
      if (name_matches(pattern, function_name(plans[p], i)) && is_api_function(plans[p], i))
        found = true, visit(plans[p], i, context);
  if (found) return true;
  struct nearest nearest = {0};
  for (unsigned p = 0; p < plan_count && strlen(pattern) < NAME_LENGTH; p++)
    for (unsigned i = 0; i < plans[p]->function_count; i++)
      if (is_api_function(plans[p], i)) consider(&nearest, pattern, function_name(plans[p], i));
  snprintf(problem, PROBLEM_LIMIT, "there is no function '%.128s'; the nearest is %s", pattern,
           nearest.name ? nearest.name : "not known");
  return false;
}

bool status_named(const struct plan *plan, const char *name, int32_t *status) {
  char *end;
  long number = strtol(name, &end, 0);
  *status = (int32_t)number;
  if (*name && !*end) return *status == number;
  FOR_EACH_STRING(entry, status_list(plan)) {
    *status = (int32_t)strtol(entry, &end, 10);
    if (!strcmp(end + 1, name)) return true;
  }
  return false;
}

const char *status_nearest(const struct plan *plan, const char *name) {
  struct nearest nearest = {0};
  FOR_EACH_STRING(entry, status_list(plan)) {
    if (*entry != '0') consider(&nearest, name, strchr(entry, ' ') + 1);
  }
  return nearest.name;
}
