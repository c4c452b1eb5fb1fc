/* A Unified Runtime adapter. A loader tells adapters apart by file, so each platform has a copy. */
#include "mock/interface.h"
#include "mock_ur.h" /* generated: TABLES */

static int32_t adapter_get(u32 capacity, void *handles, u32 *count) {
  return urtrace_mock_adapter_get(PLATFORM, capacity, handles, count);
}

#define TABLE(name)                                                                         \
  EXPORT int32_t name(u32 version, void **table) {                                          \
    (void)version;                                                                          \
    return urtrace_mock_fill_table(#name, table, __builtin_return_address(0), adapter_get); \
  }
TABLES(TABLE)
