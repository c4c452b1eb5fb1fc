"""Copies, fills and maps that overrun or use freed memory, and copies that are slow by design."""

from collections.abc import Iterator

import numpy as np

from urtrace.analysis import roles
from urtrace.analysis.amounts import LARGEST_SIZE
from urtrace.analysis.finding import ERROR, Finding, Tally
from urtrace.analysis.memory import KINDS, kinds_of
from urtrace.analysis.operands import Access, Operand, accesses, between_devices
from urtrace.analysis.rules.released import after_release, use_after_release
from urtrace.analysis.rules.slow_copies import SlowCopies
from urtrace.analysis.scan import Scan
from urtrace.read.arrays import ALWAYS, Array, lookup


class Transfers:
    def __init__(self) -> None:
        self._overruns, self._dangling, self._slow = Tally(), Tally(), SlowCopies()

    def add(self, scan: Scan) -> None:
        found = list(accesses(scan))
        self._slow.add(scan, found)
        for access in found:
            for operand in access.operands:
                scan.uses.append((operand.handle, scan.frame.start[access.read.rows]))
                self._check_bounds(scan, access, operand)
                self._check_freed(scan, access, operand)

    def findings(self) -> Iterator[Finding]:
        for group in self._overruns:
            reach, _, end = group.note.partition(";")
            message = f"{group.call} {reach} of {group.made}, {end}.{group.times}"
            advice = "Correct the offset or the size, which are in bytes, or allocate more."
            yield group.finding("out-of-bounds", ERROR, message, advice)
        yield from map(use_after_release, self._dangling)
        yield from self._slow.findings()

    def _check_bounds(self, scan: Scan, access: Access, operand: Operand) -> None:
        rows, limit = access.read.rows, lookup(scan.ledger.bytes, operand.handle, 0)
        past = operand.live & (limit > 0) & (operand.end > limit)
        at = np.flatnonzero(past & scan.sure[scan.frame.process[rows]])
        if len(at) and operand.is_pointer:
            at = at[~_continues(scan, rows[at], operand.handle[at], operand.end[at])]
        verb = "maps" if roles.enqueues("map")(access.read.signature) else None
        verb = verb or ("writes" if operand.is_written else "reads")

        def note(case: int) -> str:
            start, end = _offset(operand.start[at[case]]), _offset(operand.end[at[case]])
            return f"{verb} bytes {start} to {end};which has {limit[at[case]]:,}"

        scan.explained[rows[at]] = True
        excess = np.minimum(operand.end[at] - limit[at], 2.0**40).astype(np.int64)
        self._overruns.add(scan, rows[at], operand.handle[at], note=note, size=excess)

    def _check_freed(self, scan: Scan, access: Access, operand: Operand) -> None:
        """The host's allocator can reuse a freed allocation's address. So a pointer counts only if
        it must be the device's: in a fill or map, or in a copy with no other live end."""
        rows, operands = access.read.rows, access.operands
        if not operand.is_pointer or (roles.copies(access.read.signature) and len(operands) < 2):
            return
        freed = (operand.handle >= 0) & scan.sure[scan.frame.process[rows]] & ~operand.live
        if all(other.is_pointer for other in operands):
            freed &= ~np.any([other.live for other in operands], axis=0) | between_devices(
                access.read
            )
            rows, handles = rows[freed], operand.handle[freed]
            scan.explained[rows] = True
            self._dangling.add(
                scan, rows, handles, note=lambda at: after_release(scan, handles[at])
            )


def _offset(value: float) -> str:
    return f"{value:,.0f}" if value <= LARGEST_SIZE else f"{value:.1e}"


def _continues(scan: Scan, rows: Array, handles: Array, ends: Array) -> Array:
    """Which begin in one reserved range and end in another: that is how such memory grows."""
    table, times = scan.table, scan.frame.start[rows]
    last = table["address"][handles] + np.minimum(ends - 1, 2.0**62).astype(np.uint64)
    other = scan.allocations.resolve(table["process"][handles], table["type"][handles], last, times)
    both = (kinds_of(scan, found) == KINDS.index("reserved") for found in (handles, other))
    continues: Array = np.logical_and(*both) & (lookup(table["death"], other, ALWAYS) >= times)
    return continues
