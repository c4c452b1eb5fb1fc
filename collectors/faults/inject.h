/* Fails and delays calls as URTRACE_INJECT says. */
#pragma once
#include "base.h"

/* Replaces the faults, and counts calls afresh. Returns NULL, or what is wrong with the text. */
const char *inject_set(const char *text);
