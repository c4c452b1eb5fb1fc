/* What a reader must know about this process. Kept in memory, so a forked child inherits it. */
#pragma once
#include "trace/files.h"

/* Notes the command line and the listed variables, before the program can overwrite them. */
void notes_start(char **arguments);
/* Notes the host, boot and executable, once. Returns the host's name, fit for a file name. */
const char *notes_identify(void);
/* False if there is no room left. */
bool note(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Once, however often the library is loaded. */
void note_library(const char *key, const char *api, const char *path);
bool note_spec(unsigned first_function, const char *api, struct span spec);

struct span notes_text(void);
int notes_store_specs(void);
