/* How faults and callbacks are switched on: by variables, or from Python. */
#pragma once
#include "base.h"

/* Ends the program before it starts if URTRACE_INJECT or URTRACE_PLUGIN is wrong. */
void faults_start(void);
/* Unified Runtime is starting inside libsycl. Says what cannot be applied there. */
void faults_meet_libsycl(void);
/* The functions that urtrace/mock/memory.py calls. */
const void *faults_controls(void);
