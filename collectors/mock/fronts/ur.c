/* A Unified Runtime adapter. A loader tells adapters apart by file, so each platform has a copy. */
#include "mock/interface.h"
#include "mock_ur.h" /* generated: TABLES */

static int32_t adapter_get(u64 a, u64 b, u64 c, u64 d, u64 e) {
  return urtrace_mock_call_adapter(PLATFORM, "urAdapterGet", (u64[]){a, b, c, d, e});
}

static int32_t platform_get(u64 a, u64 b, u64 c, u64 d, u64 e) {
  return urtrace_mock_call_adapter(PLATFORM, "urPlatformGet", (u64[]){a, b, c, d, e});
}

static const struct own_functions own = {adapter_get, platform_get};

#define TABLE(name)                                                                  \
  EXPORT int32_t name(u32 version, void **table) {                                   \
    (void)version;                                                                   \
    return urtrace_mock_fill_table(#name, table, __builtin_return_address(0), &own); \
  }
TABLES(TABLE)
