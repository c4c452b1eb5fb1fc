/* Loads capture plans, and looks functions up in them. */
#include "plan.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "settings.h"
#include "trace/files.h"

const struct plan *plans[PLAN_LIMIT];
unsigned plan_count;

static void load_file(int directory, const char *name, void *unused) {
  (void)unused;
  struct span file = file_view(directory, name);
  while (file.size >= sizeof(struct plan) && plan_count < PLAN_LIMIT) {
    const struct plan *plan = (const void *)file.start;
    if (memcmp(plan->magic, PLAN_MAGIC, 8) || plan->size < sizeof *plan || plan->size > file.size)
      return;
    plans[plan_count++] = plan;
    file.start += plan->size;
    file.size -= plan->size;
  }
}

void plans_load(void) {
  char path[PATH_LIMIT];
  const char *data = getenv("XDG_DATA_HOME"), *home = getenv("HOME");
  if (format_path(path, "%s/plans/builtin.plan", settings.home)) load_file(AT_FDCWD, path, NULL);
  if (data && *data == '/' ? format_path(path, "%s/urtrace/plans", data)
                           : home && format_path(path, "%s/.local/share/urtrace/plans", home))
    directory_visit(path, load_file, NULL);
}

const struct function *plan_find(const struct plan *plan, const char *name) {
  const u16 *sorted = plan_at(plan, plan->by_name);
  for (u32 low = 0, high = plan->function_count; low < high;) {
    u32 middle = (low + high) / 2;
    const struct function *function = plan_function(plan, sorted[middle]);
    int order = strcmp(name, plan_at(plan, function->name));
    if (!order) return function;
    if (order < 0)
      high = middle;
    else
      low = middle + 1;
  }
  return NULL;
}

bool plan_claims(const struct plan *plan, const char *name) {
  FOR_EACH_STRING(prefix, plan_at(plan, plan->not_functions)) {
    if (!strncmp(name, prefix, strlen(prefix))) return false;
  }
  FOR_EACH_STRING(prefix, plan_at(plan, plan->prefixes)) {
    size_t length = strlen(prefix);
    if (!strncmp(name, prefix, length) && name[length] >= 'A' && name[length] <= 'Z') return true;
  }
  return false;
}
