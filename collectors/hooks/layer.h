/* A plan in use: its functions have numbers in the trace, and the filter has been applied. */
#pragma once
#include "plan.h"

#define LIBRARIES_PER_API 16

enum hook_mode {
  HOOK_NONE,
  HOOK_FORWARDED, /* left out, but it is observed, or passes functions that must be hooked */
  HOOK_HIDDEN,    /* left out, but it creates handles that recorded calls use */
  HOOK_RECORDED,
};

struct library {
  uintptr_t start, size; /* a size of 0 once it is unloaded */
  bool is_runtime;
  unsigned loads; /* tells a library from one that was at the same address before */
  const struct link_map *map;
};

struct api {
  const char *name;
  unsigned library_count;
  struct library libraries[LIBRARIES_PER_API];
};

struct layer {
  const struct plan *plan;
  struct api *api;
  bool is_known; /* if not, the plan is another release's, and only its raw function is used */
  bool is_own;   /* urtrace's own marks */
  unsigned first_number;
  u8 *modes;
};

/* NULL if the process has run out of function numbers. */
const struct layer *layer_get(const struct plan *plan, const char *api, bool is_known);
/* Numbers a function that no spec describes. 0 if it cannot. */
unsigned layer_add_raw(const struct layer *layer, const char *name);
void layers_forget_library(uintptr_t inside);
