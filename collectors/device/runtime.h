/* The runtime's own functions, for the calls that device timing makes. */
#pragma once
#include "device/roles.h"

typedef int32_t get_info(void *object, u32 name, size_t size, void *value, size_t *size_out);

struct runtime {
  const struct hook *hook;
  const struct dialect *dialect;
  const void *origin;            /* a library, or a dispatch table */
  const struct library *library; /* NULL if it is hidden inside another */
  unsigned loads;
  union {
    void *functions[9];
    /* In the order of Unified Runtime's table. */
    struct {
      get_info *event_info, *profiling_info;
      void *wait;
      int32_t (*retain)(void *event), (*release)(void *event);
      int32_t (*set_callback)(void *event, int32_t status, const void *callback, void *data);
    };
    struct {
      int (*get_device)(int *device);
      int (*create_event)(void **event);
      int (*record_event)(void *event, void *stream);
      int (*query_event)(void *event);
      int (*elapsed_time)(float *milliseconds, void *from, void *to);
      int (*peek_error)(void), (*take_error)(void);
      int (*is_capturing)(void *stream, int *status);
      int (*exchange_capture_mode)(int *mode);
    };
  };
};

/* The runtime that a call goes to, which `handle` belongs to. NULL if it cannot be used. */
const struct runtime *runtime_for(const struct hook *hook, const void *handle);
bool runtime_is_loaded(const struct runtime *runtime);
