/* --plugin: a Python file that is run inside the program. */
#pragma once
#include "base.h"

/* Before the program starts. Ends it if the file cannot be read. */
bool plugin_prepare(const char *path);
/* Returns once the file has run, whichever thread ran it. Ends the program if it cannot be. */
void plugin_load(void);
/* Ends the program rather than run it with a callback left out. */
_Noreturn void plugin_refuse(const char *subject, const char *problem);
