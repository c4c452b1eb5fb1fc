#include "faults/rules.h"

#include <stdio.h>
#include <stdlib.h>

#include "settings.h"

#define REFUSE(...) (snprintf(problem, PROBLEM_LIMIT, __VA_ARGS__), false)
#define DIGITS "0123456789"
#define LONGEST_DELAY 86400e9

struct unit {
  const char *name;
  double scale;
};

static const struct unit times[] = {{"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {0}};
static const struct unit percent[] = {{"%", 0.01}, {0}};
#define SIZE(letter, scale) \
  {letter, scale}, {letter "B", scale}, { letter "iB", scale }
static const struct unit sizes[] = {
    {"", 1}, {"B", 1}, SIZE("K", KIB), SIZE("M", MIB), SIZE("G", GIB), SIZE("T", 0x1p40), {0}};

/* Negative if it is not a plain decimal number and a unit. No locale may change the point. */
static double amount(const char *text, const struct unit *unit) {
  double value = 0, place = 1;
  size_t digits = 0;
  for (; *text >= '0' && *text <= '9'; digits++) value = 10 * value + (*text++ - '0');
  if (*text == '.')
    for (text++; *text >= '0' && *text <= '9'; digits++) value += (*text++ - '0') * (place /= 10);
  while (unit->name && strcmp(text, unit->name)) unit++;
  return digits && unit->name ? value * unit->scale : -1;
}

static bool read_number(const char *text, size_t length, u64 *number) {
  *number = strtoull(text, NULL, 10);
  return length && length < 19 && strspn(text, DIGITS) == length;
}

static bool read_when(const char *when, struct rule *rule) {
  size_t length = strlen(when);
  if (!strncmp(when, "site:", 5)) {
    rule->site = strtoull(when + 5, NULL, 16);
    rule->last = 1;
    return rule->site && length <= 21 && strspn(when + 5, DIGITS "abcdef") == length - 5;
  }
  if (strchr(when, '%')) return (rule->chance = amount(when, percent)) >= 0 && rule->chance <= 1;
  bool onwards = length && when[length - 1] == '+';
  if (!read_number(when, length - onwards, &rule->first)) return false;
  if (!onwards) rule->last = rule->first;
  return rule->first;
}

bool rule_applies(const struct rule *rule, const struct plan *plan, unsigned index,
                  int32_t *status) {
  *status = 0;
  if (!is_api_function(plan, index) || !name_matches(rule->functions, function_name(plan, index)))
    return false;
  if (!*rule->error) return true;
  u8 flags = fault_role(plan, index)->flags;
  if (plan_function(plan, index)->status == STATUS_NONE)
    return flags & FAULT_RETURNS_POINTER && !strcmp(rule->error, "NULL");
  return status_named(plan, rule->error, status) && *status;
}

struct survey {
  const struct rule *rule;
  bool applies, is_wanted;
  const struct plan *plan; /* of one function that fits */
  unsigned index;
};

static void survey_function(const struct plan *plan, unsigned index, void *context) {
  struct survey *survey = context;
  int32_t status;
  bool applies = rule_applies(survey->rule, plan, index, &status);
  survey->applies |= applies;
  survey->is_wanted |= applies && settings_want_api(plan_at(plan, plan->api));
  if (!survey->plan || plan_function(plan, index)->status != STATUS_NONE)
    survey->plan = plan, survey->index = index;
}

static bool check_names(const struct rule *rule, char *problem) {
  struct survey survey = {.rule = rule};
  if (!names_visit(rule->functions, survey_function, &survey, problem)) return false;
  if (survey.is_wanted) return true;
  if (survey.applies) return REFUSE("--api leaves %s out", rule->functions);
  if (plan_function(survey.plan, survey.index)->status == STATUS_NONE)
    return fault_role(survey.plan, survey.index)->flags & FAULT_RETURNS_POINTER
               ? REFUSE("%s has no error code; it fails with NULL", rule->functions)
               : REFUSE("%s has no way to fail", rule->functions);
  int32_t status;
  if (status_named(survey.plan, rule->error, &status))
    return REFUSE("%s is not an error", rule->error);
  return REFUSE("%s has no error '%s'; the nearest is %s", rule->functions, rule->error,
                status_nearest(survey.plan, rule->error));
}

static bool read_rule(char *name, struct rules *rules, char *problem) {
  char *value = strchr(name, '=');
  if (!value || value == name || !value[1] || value[1] == '@')
    return REFUSE("'%s' is not FUNCTION=ERROR[@WHEN]", name);
  *value++ = 0;
  if (!strcmp(name, "seed"))
    return read_number(value, strlen(value), &rules->seed) ||
           REFUSE("the seed '%s' is not a whole number of up to 18 digits", value);
  if (!strcmp(name, "memory")) {
    double bytes = amount(value, sizes);
    if (bytes < 0 || bytes > 0x1p62) return REFUSE("'%s' is not a size, such as 64M", value);
    rules->memory = (u64)bytes;
    return rules->caps_memory = true;
  }
  if (rules->count == RULE_LIMIT) return REFUSE("there are more than %d faults", RULE_LIMIT);
  struct rule *rule = &rules->rules[rules->count++];
  *rule = (struct rule){.first = 1, .last = UINT64_MAX, .chance = 1};
  char *when = strchr(value, '@');
  if (when) *when++ = 0;
  if (when && !read_when(when, rule))
    return REFUSE("'@%s' is not @N (from 1), @N+, @PERCENT%% or @site:KEY", when);
  if (strlen(name) >= WORD_LIMIT || strlen(value) >= WORD_LIMIT)
    return REFUSE("a name is longer than %d characters", WORD_LIMIT - 1);
  strcpy(rule->functions, name);
  if (strncmp(value, "delay:", 6)) {
    strcpy(rule->error, value);
  } else {
    double delay = amount(value + 6, times);
    if (delay < 0 || delay > LONGEST_DELAY)
      return REFUSE("'%s' is not a time of up to a day, such as 5ms", value + 6);
    rule->delay_ns = (u64)delay;
  }
  return check_names(rule, problem);
}

bool rules_read(const char *text, struct rules *rules, char *problem) {
  for (size_t length; *(text += strspn(text, ", ")); text += length) {
    char rule[3 * WORD_LIMIT] = "";
    if ((length = strcspn(text, ", ")) >= sizeof rule)
      return REFUSE("'%.40s...' is too long", text);
    if (!read_rule(memcpy(rule, text, length), rules, problem)) return false;
  }
  return true;
}
