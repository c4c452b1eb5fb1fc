/* Hands calls to Python. urtrace/mock/dispatch.py is the other side. */
#pragma once
#include "faults/roles.h"

enum callback_stage { CALLBACK_BEFORE = 1, CALLBACK_REPLACE = 2, CALLBACK_AFTER = 4 };

struct interpreter {
  /* Returns the stages that it still needs for this call. */
  int (*deliver)(u32 function, int stages, void *delivery);
  void *(*thread_state)(void);
  int (*enter)(void);
  void (*leave)(int state);
  void (*take_error)(void **, void **, void **);
  void (*restore_error)(void *, void *, void *);
};

/* With NULL, no more calls are handed over. */
void callbacks_connect(const struct interpreter *interpreter);
/* Adds 1 or -1 to the callbacks of some functions. Returns NULL, or why they cannot have one. */
const char *callbacks_count(const char *pattern, int stage, int change);
/* Says if one that was made before libsycl started is for a function that it does not report. */
void callbacks_refuse_unreported(void);
/* The compressed spec of a function that was delivered. */
const void *callbacks_spec(u32 function, u32 *size);
void callbacks_call_original(void *delivery);

bool callbacks_are_used(void);
/* Whether this thread is in one. The calls that it makes there meet no callbacks and no faults. */
bool callbacks_are_running(void);
/* For a plugin, which is loaded at the program's first call. */
void callbacks_expect_plugin(const char *path);
bool callbacks_await_plugin(void);
