"""Many tiny copies, and large blocking ones that could overlap other work."""

from collections.abc import Iterator

import numpy as np

from urtrace.analysis import roles
from urtrace.analysis.amounts import duration, size
from urtrace.analysis.finding import WARNING, Finding, Tally
from urtrace.analysis.memory import KINDS, kinds_of
from urtrace.analysis.operands import Access, Operand, blocks
from urtrace.analysis.scan import Scan
from urtrace.analysis.threads import Previous
from urtrace.read.arrays import NONE, Array

TINY_BYTES, MANY_TINY = 4096, 100
LARGE_BYTES, MANY_BLOCKING = 64 << 10, 10


class SlowCopies:
    def __init__(self) -> None:
        self._tiny, self._blocking, self._previous = Tally(), Tally(), Previous()

    def add(self, scan: Scan, found: list[Access]) -> None:
        frame = scan.frame
        sizes, objects = np.zeros(len(frame), np.int64), np.full(len(frame), NONE)
        uploads, downloads = np.zeros((2, len(frame)), bool)
        for read, moved, operands in found:
            if roles.copies(read.signature):
                rows, ends = read.rows, np.full((2, len(moved)), NONE)
                for operand in operands:
                    ends[int(operand.is_written)] = _on_device(scan, operand)
                source, target = ends
                sizes[rows] = np.minimum(moved, 2.0**50) * ~(
                    frame.failed[rows] | scan.captured[rows]
                )
                objects[rows] = np.where(target >= 0, target, source)
                slow = blocks(read) & (sizes[rows] >= LARGE_BYTES)
                uploads[rows] = slow & (source < 0) & (target >= 0)
                downloads[rows] = slow & (source >= 0) & (target < 0)
        self._count(scan, self._tiny, (sizes > 0) & (sizes <= TINY_BYTES), objects, sizes)
        # The host may need what it reads at once, but not if all it does next is read again.
        if found or self._previous.has_any:
            work = scan.rows(lambda s: bool(s.function.enqueues) or roles.waits(s))
            downloads[work] &= self._previous.of(scan, work, downloads[work]) > 0
            avoidable = (uploads | downloads) & scan.unfiltered_rows
            self._count(scan, self._blocking, avoidable, objects, sizes)

    def findings(self) -> Iterator[Finding]:
        for group in self._tiny:
            if group.count >= MANY_TINY:
                each = size(group.bytes / group.count)
                first = f" The first is of {group.made}." if group.object else ""
                message = (
                    f"{group.call} makes {group.count:,} copies of {each} on average,"
                    f" and takes {duration(group.cost_ns)} to submit them.{first}"
                )
                advice = "Gather them into fewer copies, or pass small values as kernel arguments."
                yield group.finding("tiny-copies", WARNING, message, advice)
        for group in self._blocking:
            if group.count >= MANY_BLOCKING:
                message = (
                    f"{group.call} blocks for {duration(group.cost_ns)} in {group.count:,} copies"
                    f" ({size(group.bytes)}) that could overlap other work."
                    f" The first is of {group.made}."
                )
                advice = "Copy without blocking, and wait once, where the host needs the memory."
                yield group.finding("blocking-copies", WARNING, message, advice)

    def _count(self, scan: Scan, tally: Tally, chosen: Array, objects: Array, sizes: Array) -> None:
        rows = np.flatnonzero(chosen)
        tally.add(scan, rows, objects[rows], cost=scan.frame.duration[rows], size=sizes[rows])


def _on_device(scan: Scan, operand: Operand) -> Array:
    handles, live = np.full(len(operand.handle), NONE), np.flatnonzero(operand.live)
    live = live[kinds_of(scan, operand.handle[live]) != KINDS.index("host")]
    handles[live] = operand.handle[live]
    return handles
