"""Tells a leak that grows with the run from what a program keeps and uses to its end."""

import numpy as np

from urtrace.analysis.scan import Scan
from urtrace.read.arrays import ALWAYS, Array, firsts, lasts, mix

MANY = 32  # alike, and abandoned
SUCCESSORS = 8  # an object is abandoned if it is not used again once so many like it were made
_KINDS = ("buffer", "allocation", "event", "queue")  # programs and kernels are what caches hold


class Abandoned:
    def __init__(self) -> None:
        self._used: Array = np.empty(0, np.int64)  # when last, for each handle
        self._last_call = 0

    def add(self, scan: Scan, wanted: bool) -> None:
        used = np.append(scan.align(self._used, ALWAYS), ALWAYS)  # the last is for NONE
        for handles, times in [(scan.found, scan.mentions.time), *scan.uses] if wanted else ():
            np.maximum.at(used, handles, times)
        self._used = used[:-1]
        self._last_call = int(scan.frame.id.max(initial=self._last_call))

    def growing(self, scan: Scan, held: Array) -> Array:
        """A mask of those held that share a function, a site and a size with many abandoned."""
        table, ledger, growing = scan.table, scan.ledger, np.zeros(len(held), bool)
        handles = np.flatnonzero(held & scan.of_kinds(*_KINDS))
        keys = mix(
            *(c[handles] for c in (table["process"], ledger.maker, ledger.site, ledger.bytes))
        )
        order = np.lexsort((table["birth"][handles], keys))
        handles, keys = handles[order], keys[order]
        group = np.cumsum(firsts(keys)) - 1
        older, newer = slice(-SUCCESSORS), slice(SUCCESSORS, None)
        abandoned = self._used[handles[older]] < table["birth"][handles[newer]]
        abandoned &= group[older] == group[newer]
        first, last = handles[firsts(keys)], handles[lasts(keys)]
        many = np.bincount(group[older][abandoned], minlength=len(first)) >= MANY
        # Kernels reach allocations through pointers that no call shows, so these must also still
        # be made in the second half of the calls since the first.
        made = table["created_by"]
        late = 2 * made[last] >= made[first] + self._last_call
        growing[handles] = (many & (late | ~scan.of_kinds("allocation")[first]))[group]
        return growing
