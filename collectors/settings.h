/* The URTRACE_* variables, read once before the program can change its environment. */
#pragma once
#include "base.h"

#define PATH_LIMIT 4096

extern struct settings {
  char output[PATH_LIMIT]; /* absolute, so that chdir does not move the trace */
  char home[PATH_LIMIT];   /* the collector's own directory */
  u64 last, max_size;      /* 0 if not set */
  bool no_device_timing;
  bool stacks;
  bool paused, hip_tables, eager;
} settings;

/* False, after saying why, if nothing should be recorded. */
bool settings_read(void);
bool settings_want_api(const char *api);
bool settings_want_function(const char *name);

/* One line on standard error. Only for what cannot be said in the trace. */
void complain(const char *problem, const char *subject);
/* Formats into PATH_LIMIT bytes. False if it does not fit. */
bool format_path(char *path, const char *format, ...) __attribute__((format(printf, 2, 3)));
