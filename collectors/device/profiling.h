/* Switches profiling on when a queue is made. */
#pragma once
#include "device/events.h"

/* Whether any queue has been timed by Unified Runtime's own events. */
extern bool profiling_times_ur HIDDEN;

void profiling_note_native_context(struct observed *observed);
void profiling_after_wrap_context(struct observed *observed);
void profiling_before_create(struct observed *observed);
void profiling_after_create(struct observed *observed);
void profiling_after_change(struct observed *observed);
