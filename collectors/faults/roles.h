/* What faults and callbacks need to know of a function. urtrace/record/plan_faults.py writes it. */
#pragma once
#include <string.h>

#include "call/observer.h"

#define NO_PARAMETER UINT8_MAX
#define RETURNED (UINT8_MAX - 1)

enum memory_effect { MEMORY_NONE, MEMORY_ALLOCATES, MEMORY_RETAINS, MEMORY_RELEASES, MEMORY_FREES };

enum fault_flag {
  FAULT_RETURNS_POINTER = 1,
  FAULT_DISPATCH_IS_LIST = 2,
  FAULT_MEMORY_IS_LIST = 4, /* `size` is then the parameter that counts the list */
  FAULT_TAKES_ERROR = 8,
  FAULT_PEEKS_ERROR = 16,
  FAULT_RETURNS_RECORD = 32,
};

struct fault_role {
  int32_t out_of_memory;
  u16 slot;    /* in a Unified Runtime handle's dispatch table */
  u8 dispatch; /* the handle that leads to that table */
  u8 flags;
  u8 zeroed, zeroed_size; /* an output that a failed call clears */
  u8 effect, memory, size, rows, padding[2];
};

INLINE const char *function_name(const struct plan *plan, unsigned index) {
  return plan_at(plan, plan_function(plan, index)->name);
}

INLINE const struct fault_role *fault_role(const struct plan *plan, unsigned index) {
  return (const struct fault_role *)plan_at(plan, plan->faults) + index;
}

INLINE const struct fault_role *fault_role_of(const struct hook *hook) {
  return fault_role(hook->layer->plan, function_index(hook->layer->plan, hook->function));
}

/* A list of strings, each a status's value in decimal, a space and its name. */
INLINE const char *status_list(const struct plan *plan) {
  return (const char *)fault_role(plan, plan->function_count);
}

/* Whether it is one that a program calls. */
INLINE bool is_api_function(const struct plan *plan, unsigned index) {
  return index < plan->function_count && strcmp(plan_at(plan, plan->api), "urtrace") &&
         !(plan_function(plan, index)->flags & FUNCTION_CALLBACK);
}

/* An adapter's side of a call is the same call again. */
INLINE bool is_outer_layer(const struct layer *layer) {
  return strcmp(layer->api->name, "ur_adapter");
}

/* Asks the observers again about every function that is hooked. */
void observers_refresh(void);
