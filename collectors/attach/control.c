#include "attach/control.h"

#include <string.h>

#include "attach/kernel_names.h"
#include "attach/late.h"
#include "device/harvest.h"
#include "faults/control.h"
#include "hooks/libc.h"
#include "settings.h"
#include "trace/process.h"

/* Also makes this process's file, so that there is one to pause and to count losses in. */
static const char *trace_path(void) {
  if (!process->has_file) process_open();
  return settings.output;
}

/* Returns whether sites are now recorded. Under the audit library that was settled at the start. */
static int switch_stacks(int wanted) {
  if (attached_late) settings.stacks = wanted;
  return settings.stacks;
}

/* Reads the times of the commands that have finished, so that they fall inside the block. */
static void harvest(void) {
  if (harvest_is_in_callback()) return;
  FOR_EACH_QUEUE (queue) harvest_visit(queue, NULL, NULL);
}

/* A block's trace starts with nothing known. */
static void begin_block(void) {
  harvest();
  kernel_names_ask_again();
}

/* Its temporary trace is about to be removed, and must not be made again. */
static void stop_writing(void) { *settings.output = 0; }

void control_object_opened(const struct object *object) {
  if (strcmp(object->file_name, BRIDGE_NAME)) return;
  object_redirect(object, object_definition(object, "control_trace_path"), trace_path);
  object_redirect(object, object_definition(object, "control_switch_stacks"), switch_stacks);
  object_redirect(object, object_definition(object, "control_faults"), faults_controls);
  object_redirect(object, object_definition(object, "control_harvest"), harvest);
  object_redirect(object, object_definition(object, "control_begin_block"), begin_block);
  object_redirect(object, object_definition(object, "control_stop_writing"), stop_writing);
}
