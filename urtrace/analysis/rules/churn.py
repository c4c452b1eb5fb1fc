"""Memory that is allocated and freed again and again, where a pool would have served."""

from collections.abc import Iterator

import numpy as np

from urtrace.analysis import roles
from urtrace.analysis.amounts import duration, size
from urtrace.analysis.finding import WARNING, Finding, Tally
from urtrace.analysis.memory import holds_memory
from urtrace.analysis.scan import Scan
from urtrace.read.arrays import NEVER, Array, find, lookup, mix
from urtrace.read.keys import first_of

MANY = 40
_SIZE_BITS = 20  # of a float's mantissa are dropped, so that sizes within an eighth are alike


class Churn:
    def __init__(self) -> None:
        self._tally = Tally()
        self._counted: Array = np.empty(0, bool)
        # Each size that was freed, and when first.
        self._freed: tuple[Array, Array] = np.empty(0, np.uint64), np.empty(0, np.int64)

    def add(self, scan: Scan) -> None:
        table, ledger, frame = scan.table, scan.ledger, scan.frame
        counted = self._counted = scan.align(self._counted, False)
        freed = np.flatnonzero(holds_memory(scan) & (table["death"] != NEVER) & ~counted)
        counted[freed] = True
        # Allocations that are ordered by a queue already come from a pool.
        pooled = np.array(
            [bool(s.function.enqueues) for s in frame.signatures] if len(freed) else [], bool
        )
        freed = freed[~pooled[ledger.maker[freed]]]
        if not len(freed):
            return
        alike = ledger.bytes[freed].astype(np.float32).view(np.int32) >> _SIZE_BITS
        keys = mix(table["process"][freed], ledger.maker[freed], ledger.place[freed], alike)
        every, times = map(
            np.concatenate, zip(self._freed, (keys, table["death"][freed]), strict=True)
        )
        first, earliest = first_of(every), np.full(len(every), NEVER)
        np.minimum.at(earliest, first, times)
        self._freed = every[earliest != NEVER], earliest[earliest != NEVER]
        freed = freed[earliest.take(first[-len(keys) :]) < table["birth"][freed]]
        rows = scan.rows(lambda signature: bool(roles.released_type(signature)))
        at = find(frame.id.take(rows), table["released_by"][freed])
        releases = lookup(frame.duration.take(rows), at, 0)
        cost = ledger.duration[freed] + releases
        self._tally.add(scan, None, freed, cost=cost, size=ledger.bytes[freed])

    def findings(self) -> Iterator[Finding]:
        for group in self._tally:
            if group.count >= MANY:
                message = (
                    f"{group.call} allocates {group.count:,} times ({size(group.bytes)}) a size"
                    f" that it had freed before, starting with {group.object}."
                    f" Allocating and freeing them took {duration(group.cost_ns)}."
                )
                advice = "Allocate before the loop and reuse the memory, or use a memory pool."
                yield group.finding("allocation-churn", WARNING, message, advice)
