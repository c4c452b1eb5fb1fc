#include "start/collector.h"

#include "attach/control.h"
#include "attach/late.h"
#include "call/lane.h"
#include "faults/control.h"
#include "hooks/libc.h"
#include "hooks/library.h"
#include "hooks/tables.h"
#include "hooks/xpti.h"
#include "settings.h"
#include "sites/modules.h"
#include "sites/python.h"
#include "trace/notes.h"

static bool recording;

bool collector_start(char **arguments) {
  if (!(recording = settings_read() && process_start())) return false;
  notes_start(arguments);
  if (!plan_count) complain("not recording, as the installation has no plans", settings.home);
  faults_start();
  return true;
}

bool collector_is_recording(void) { return recording; }

/* An audit library's destructors run after all of the application's. */
__attribute__((destructor)) static void finish(void) {
  if (recording) lanes_close(true);
}

void collector_object_opened(const struct object *object) {
  if (settings.stacks || attached_late) {
    module_opened(object);
    python_object_opened(object);
  }
  /* An executable's calls to its own definitions go through no symbol. What they load is hooked. */
  if (!*object->map->l_name) return;
  libc_opened(object);
  library_opened(object);
  tables_object_opened(object);
  xpti_object_opened(object);
  control_object_opened(object);
}

void collector_object_closed(const struct link_map *map, const void *inside) {
  layers_forget_library((uintptr_t)inside);
  tables_object_closed(map);
  xpti_object_closed(map);
  python_object_closed(map);
}

bool collector_would_hook(const struct object *object) {
  for (unsigned i = 0; i < plan_count; i++)
    if (settings_want_api(plan_at(plans[i], plans[i]->api)) &&
        object_definition(object, plan_at(plans[i], plans[i]->anchor)))
      return true;
  return false;
}
