/* What liburtrace-mock.so gives its fronts and Python. */
#pragma once
#include "base.h"

/* Returns what is wrong with a value of URTRACE_MOCK, or else applies it and returns null. */
EXPORT const char *urtrace_mock_configure(const char *setting);
/* Lets all scheduled work end, and starts the count of objects afresh. */
EXPORT void urtrace_mock_reset(void);
EXPORT void urtrace_mock_advance(u64 nanoseconds);
/* The name of a kind and how many made since the reset are unreleased. Null after the last kind. */
EXPORT const char *urtrace_mock_count(unsigned kind, u64 *count);

EXPORT void *urtrace_mock_hip_function(const char *release, const char *name);
EXPORT void *urtrace_mock_opencl_function(const char *name);

/* The two functions that have no handle to tell which adapter is meant: older loaders pass
 * urPlatformGet a handle of their own. */
struct own_functions {
  void *adapter_get, *platform_get;
};
/* Fills one of a Unified Runtime loader's tables. `caller` is an address in the loader. */
EXPORT int32_t urtrace_mock_fill_table(const char *name, void **table, const void *caller,
                                       const struct own_functions *own);
EXPORT int32_t urtrace_mock_call_adapter(unsigned adapter, const char *name, const u64 words[5]);

/* Fills one of the Level Zero loader's tables. `caller` is an address in the loader. */
EXPORT int32_t urtrace_mock_fill_level_zero_table(const char *name, void **table,
                                                  const void *caller);

/* Generated. */
extern const struct table {
  const char *release, *name;
  const char *const *slots; /* ends with null; an empty name is an empty slot */
} tables[];
extern const size_t table_count;
