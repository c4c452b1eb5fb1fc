/* Puts the mock device in the place of the drivers, if URTRACE_MOCK asks for it. */
#pragma once

/* The loaders are told through their own variables, so the program may have to start again. */
void mock_start(char **arguments, char **environment);
/* The path of the mock's OpenCL driver, or its HIP runtime for any other. Otherwise `name`. */
const char *mock_library_for(const char *name);
