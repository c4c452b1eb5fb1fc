/* Attaching to a process that was not started under the audit library. */
#pragma once
#include "base.h"

extern bool attached_late HIDDEN;
