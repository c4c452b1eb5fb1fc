/* Counts the device memory that each API has handed out. */
#pragma once
#include "faults/roles.h"

/* Before an allocation. False if it would pass the cap; else its bytes are counted from now on. */
bool memory_reserve(const struct observed *observed, u64 cap);
void memory_allocated(const struct observed *observed);
/* Before any other call, since another thread may be given the address once it has returned. */
void memory_follow(const struct observed *observed);
