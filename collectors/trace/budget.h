/* --last and --max-size. Both are kept by looking at the directory, which every process of the
 * trace can see, on any host. */
#pragma once
#include "base.h"

/* How large a segment may grow. The flight recorder drops whole segments. */
u64 budget_segment_size(void);
/* Makes room for this many more bytes of calls. False if they would pass --max-size. */
bool budget_admit(u64 bytes);
