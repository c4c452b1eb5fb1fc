/* Hooks the functions that pass through a call: callbacks going in, entry points coming out. */
#pragma once
#include "call/lane.h"

void actions_run(const struct lane *lane, const struct hook *hook, u32 actions,
                 struct frame *frame);
