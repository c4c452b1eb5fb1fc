/* CL_PROGRAM_BINARIES fills buffers whose lengths the program learned from an earlier query. */
#include <string.h>

#include "call/memory.h"
#include "gathered.h"
#include "opencl/queries.h"

enum { CL_PROGRAM_BINARY_SIZES = 0x1165, CL_PROGRAM_BINARIES = 0x1166 };
enum { PROGRAM, QUERY, ROOM, RESULT, WRITTEN };

static __thread struct {
  u64 program, count, sizes[8];
} asked __attribute__((tls_model("initial-exec")));

static u64 words_written(const struct observed *observed) {
  const u8 *written = (const u8 *)word_argument(observed, WRITTEN);
  bool is_given = memory_probe(written, sizeof(u64)) == sizeof(u64);
  return least(word_argument(observed, ROOM), is_given ? *(const loose64 *)written : UINT64_MAX) /
         8;
}

void binaries_gather(struct observed *observed) {
  u32 query = (u32)word_argument(observed, QUERY);
  const u8 *result = (const u8 *)word_argument(observed, RESULT);
  if (!result) return;
  if (query == CL_PROGRAM_BINARY_SIZES && !observed->status) {
    size_t size = least(words_written(observed), LENGTH(asked.sizes)) * sizeof(u64);
    asked.program = word_argument(observed, PROGRAM);
    asked.count = memory_probe(result, size) / sizeof(u64);
    memcpy(asked.sizes, result, asked.count * sizeof(u64));
  } else if (query == CL_PROGRAM_BINARIES) {
    struct gathered *binaries = (void *)observed->scratch;
    u64 count = words_written(observed);
    *binaries = asked.program == word_argument(observed, PROGRAM) && count <= asked.count
                    ? (struct gathered){(u32)count, true, asked.sizes, result}
                    : NOT_READ("the sizes of the binaries are not known");
    /* This is the trampoline's copy of a register, which the caller does not get back. */
    *(loose64 *)observed_argument(observed, RESULT) = (u64)binaries;
  }
}
