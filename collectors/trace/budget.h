/* --last and --max-size. Both are kept in the directory, which every process of the
 * trace can see, on any host. */
#pragma once
#include "base.h"

/* How large a segment may grow. The flight recorder drops whole segments. */
u64 budget_segment_size(void);
/* Makes room for a chunk, or gives -errno: -EFBIG past --max-size. `claimed` is what earlier tries
 * to write this chunk have already taken. */
int budget_admit(u64 bytes, u64 *claimed);
