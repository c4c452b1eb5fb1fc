/* Fails and delays calls as URTRACE_INJECT says. */
#pragma once
#include "base.h"

/* Replaces the faults, and counts calls afresh. Returns NULL, or what is wrong with the text. */
const char *inject_set(const char *text);
/* Says which faults are for functions that libsycl does not report, as `wants` never meets them. */
void inject_refuse_unreported(void);
