/* A libamdhip64. As in AMD's builds, every export jumps through a dispatch table, and the tables
 * go to the library that ROCPROFILER_REGISTER_LIBRARY names. */
#include <dlfcn.h>
#include <stdlib.h>

#include "mock/interface.h"
#include HIP_NAMES /* generated: RELEASE, SLOT_COUNT, TABLES, FUNCTIONS */

void *slots[SLOT_COUNT];

#ifdef __x86_64__
#define JUMP(slot) "jmp *slots+8*" #slot "(%rip)"
#else
#define JUMP(slot) "adrp x16, slots+8*" #slot "; ldr x16, [x16, :lo12:slots+8*" #slot "]; br x16"
#endif
#define DEFINE(symbol, name, slot)                                                              \
  __asm__(".pushsection .text; .globl " #symbol "; .type " #symbol                              \
          ", %function; .p2align 3; " #symbol ": " JUMP(slot) "; .size " #symbol ", .-" #symbol \
                                                              "; .popsection");
FUNCTIONS(DEFINE)

EXPORT int rocprofiler_register_library_api_table(const char *name, void *import, u32 version,
                                                  void **given, u64 count, void *identifier) {
  (void)import, (void)identifier;
  const char *path = getenv("ROCPROFILER_REGISTER_LIBRARY");
  void *library = path && *path ? dlopen(path, RTLD_NOW) : NULL;
  int (*receive)(const char *, u64, u64, void **, u64) =
      library ? dlsym(library, "rocprofiler_set_api_table") : NULL;
  return receive ? receive(name, version, 0, given, count) : 0;
}

__attribute__((constructor)) static void start(void) {
#define ENTRY(symbol, name, slot) {#name, slot},
  static const struct {
    const char *name;
    unsigned slot;
  } entries[] = {FUNCTIONS(ENTRY)};
  for (size_t i = 0; i < LENGTH(entries); i++)
    slots[entries[i].slot] = urtrace_mock_hip_function(RELEASE, entries[i].name);
#define HAND_OVER(name, first, count)                                           \
  slots[first] = (void *)(8ul * (1 + count));                                   \
  rocprofiler_register_library_api_table(#name, NULL, 10000 * (*RELEASE - '0'), \
                                         &(void *){slots + first}, 1, NULL);
  TABLES(HAND_OVER)
}
