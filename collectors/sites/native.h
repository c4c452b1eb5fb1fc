/* The first frame of a call's stack that is outside the runtime layers. */
#pragma once
#include "call/observer.h"

/* Its return address. The call's own return address, or 0, if there is no such frame. */
uintptr_t native_site(const struct observed *observed);
/* Names the file and offset of that address, whenever and wherever the file is loaded. */
u64 native_key(uintptr_t address);
