/* A Level Zero driver. Each of the mock's platforms is one of its driver handles. */
#include "mock/interface.h"
#include "mock_level_zero.h" /* generated: TABLES */

#define TABLE(name)                                                                       \
  EXPORT int32_t name(u32 version, void **table) {                                        \
    (void)version;                                                                        \
    return urtrace_mock_fill_level_zero_table(#name, table, __builtin_return_address(0)); \
  }
TABLES(TABLE)
