/* All that a generated function may use. */
#pragma once
#include <string.h>

#include "mock/device.h"
#include "mock/interface.h"
#include "mock/program.h"
#include "mock/property.h"
#include "mock/thread.h"
#include "mock/work.h"

typedef int32_t i32;

/* A member of a verb's request. Arguments are all integers here, whatever the member's type. */
#define OPERAND(verb, member, value) .member = (__typeof__(((struct verb *)0)->member))(value)
