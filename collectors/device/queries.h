/* Answers the program's queries as the runtime would if nothing were being timed. */
#pragma once
#include "device/events.h"

void queries_before_owner(struct observed *observed);
void queries_before_queue(struct observed *observed);
void queries_after_queue(struct observed *observed);
void queries_before_event(struct observed *observed);
void queries_after_event(struct observed *observed);
void queries_before_profiling(struct observed *observed);
void queries_after_profiling(struct observed *observed);
