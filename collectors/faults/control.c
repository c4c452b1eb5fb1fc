#include "faults/control.h"

#include <stdlib.h>

#include "faults/callbacks.h"
#include "faults/inject.h"
#include "faults/plugin.h"
#include "faults/rules.h"
#include "faults/skip.h"
#include "settings.h"

void faults_start(void) {
  const char *text = getenv("URTRACE_INJECT"), *plugin = getenv("URTRACE_PLUGIN");
  const char *problem = text && *text ? inject_set(text) : NULL;
  if (problem) plugin_refuse("URTRACE_INJECT", problem);
  if (plugin && *plugin) callbacks_expect_plugin(plugin);
}

void faults_meet_libsycl(void) {
  inject_refuse_unreported();
  callbacks_refuse_unreported();
}

const void *faults_controls(void) {
  static const void *const controls[] = {callbacks_connect,    callbacks_count,
                                         callbacks_spec,       callbacks_call_original,
                                         application_can_read, inject_set};
  return controls;
}

/* For the launcher, which loads the collector only to ask this. Returns NULL if the text is good.
 */
EXPORT const char *urtrace_check_faults(const char *text, const char *home) {
  static char problem[PROBLEM_LIMIT];
  static struct rules rules;
  if (!plan_count && format_path(settings.home, "%s", home)) plans_load();
  rules = (struct rules){0};
  return rules_read(text, &rules, problem) ? NULL : problem;
}
