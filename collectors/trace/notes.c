#include "trace/notes.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "plan.h"
#include "settings.h"
#include "trace/content.h"

#define ARGUMENTS_LIMIT (8 * KIB)
#define VALUE_LIMIT 1024

/* Nothing else of the environment is stored: it may hold secrets. */
static const char kept_variables[] =
    "URTRACE_API\0URTRACE_FILTER\0URTRACE_LAST\0URTRACE_MAX_SIZE\0URTRACE_PAUSED\0"
    "URTRACE_HIP_TABLES\0TRACEPARENT\0OTEL_SERVICE_NAME\0"
    "URTRACE_NO_DEVICE_TIMING\0"
    "URTRACE_STACKS\0URTRACE_CLOCK_ERROR_US\0"
    "URTRACE_MOCK\0URTRACE_INJECT\0URTRACE_PLUGIN\0"
    "ONEAPI_DEVICE_SELECTOR\0SYCL_UR_TRACE\0UR_ENABLE_LAYERS\0UR_ENABLE_LOADER_INTERCEPT\0"
    "ZE_AFFINITY_MASK\0OCL_ICD_FILENAMES\0OCL_ICD_VENDORS\0POCL_DEVICES\0"
    "CUDA_VISIBLE_DEVICES\0HIP_VISIBLE_DEVICES\0ROCR_VISIBLE_DEVICES\0"
    "OMPI_COMM_WORLD_RANK\0PMIX_RANK\0PMI_RANK\0SLURM_PROCID\0RANK\0";

static char text[NOTES_LIMIT];
static size_t text_size;

static struct stored_spec {
  struct content content;
  struct span bytes;
} specs[2 * PLAN_LIMIT];
static unsigned spec_count;

bool note(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  size_t size = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
  va_end(arguments);
  size_t at = __atomic_load_n(&text_size, __ATOMIC_RELAXED);
  do
    if (size > sizeof text - at) return false;
  while (!__atomic_compare_exchange_n(&text_size, &at, at + size, false, __ATOMIC_SEQ_CST,
                                      __ATOMIC_RELAXED));
  va_start(arguments, format);
  vsnprintf(text + at, size, format, arguments);
  va_end(arguments);
  return true;
}

void note_library(const char *key, const char *api, const char *path) {
  static char line[PATH_LIMIT]; /* libraries load one at a time */
  format_path(line, "%s=%s %s", key, api, path);
  if (!memmem(text, text_size, line, strlen(line) + 1)) note("%s", line);
}

bool note_spec(unsigned first_function, const char *api, struct span spec) {
  char name[CONTENT_NAME_SIZE];
  specs[spec_count] = (struct stored_spec){content_identify(spec), spec};
  content_name(&specs[spec_count].content, name);
  __atomic_add_fetch(&spec_count, 1, __ATOMIC_RELEASE);
  return note("spec=%u %s %s", first_function, api, name);
}

void notes_start(char **arguments) {
  for (; *arguments && text_size + sizeof "arg=" < ARGUMENTS_LIMIT; arguments++)
    note("arg=%.*s", (int)(ARGUMENTS_LIMIT - text_size - sizeof "arg="), *arguments);
  FOR_EACH_STRING(name, kept_variables) {
    if (getenv(name)) note("env=%s=%.*s", name, VALUE_LIMIT, getenv(name));
  }
}

const char *notes_identify(void) {
  static struct utsname system;
  static char line[PATH_LIMIT];
  if (*system.sysname) return system.nodename;
  SYS(uname, &system);
  note("host=%s", system.nodename);
  for (char *c = system.nodename; *c; c++)
    if (!(*c >= '0' && *c <= '9') && !((*c | 0x20) >= 'a' && (*c | 0x20) <= 'z')) *c = '_';
  if (SYS(readlinkat, AT_FDCWD, "/proc/self/exe", line, sizeof line - 1) > 0) note("exe=%s", line);
  file_read_line("/proc/sys/kernel/random/boot_id", line, sizeof line);
  note("boot=%s", line);
  return system.nodename;
}

struct span notes_text(void) {
  return (struct span){(const u8 *)text, __atomic_load_n(&text_size, __ATOMIC_SEQ_CST)};
}

int notes_store_specs(void) {
  int error = 0;
  for (unsigned i = 0; !error && i < __atomic_load_n(&spec_count, __ATOMIC_ACQUIRE); i++)
    error = content_store(&specs[i].content, specs[i].bytes);
  return error;
}
