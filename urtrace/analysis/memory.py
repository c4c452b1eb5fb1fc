"""Live and peak bytes by device and kind. Memory seen at two layers counts once."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from urtrace.analysis import roles
from urtrace.analysis.ledger import place_name
from urtrace.analysis.scan import Scan
from urtrace.read.arrays import NEVER, NONE, Array, distinct, lookup, mix, split_by
from urtrace.read.arrow import arrow, positions, texts
from urtrace.read.keys import first_of

KINDS = list(roles.MEMORY_KINDS)


class Peak(NamedTuple):
    process: int
    device: str | None
    kind: str
    allocations: int
    allocated_bytes: int
    peak_bytes: int
    peak_ns: int
    final_bytes: int


class _Changes(NamedTuple):
    time: Array
    call: Array
    handle: Array
    pool: Array
    change: Array


def holds_memory(scan: Scan) -> Array:
    """A mask over the handles: the application's, with bytes of their own."""
    ledger = scan.ledger
    held: Array = ledger.own & (ledger.bytes > 0) & scan.of_kinds(*roles.MEMORY_HANDLES)
    which = np.flatnonzero(held)
    views = lookup(scan.of_kinds("buffer"), scan.positions(ledger.parent.take(which)), False)
    held[which[views | (kinds_of(scan, which) == KINDS.index("reserved"))]] = False
    return held


def kinds_of(scan: Scan, handles: Array) -> Array:
    signatures = scan.frame.signatures
    makers, at = distinct(scan.ledger.maker.take(handles), len(signatures))
    kinds = [KINDS.index(roles.memory_kind(signatures[number])) for number in makers.tolist()]
    return np.array([*kinds, KINDS.index("device")], np.int64).take(at)


class Memory:
    def __init__(self) -> None:
        self._state: Array = np.empty(0, np.int8)  # of each handle: 0 unseen, 1 live, 2 freed
        self._pools: dict[tuple[int, str | None, str], int] = {}
        self._peaks: list[Peak] = []
        self._waiting = _Changes._make(np.empty((5, 0), np.int64))

    def count(self, scan: Scan) -> tuple[_Changes, Array]:
        """As `add`, for when only the peaks are wanted."""
        found = _Changes._make(
            map(np.concatenate, zip(self._waiting, self._new(scan), strict=True))
        )
        order = np.argsort(found.time, kind="stable")
        now, later = np.split(order, [np.searchsorted(found.time[order], scan.frame.horizon)])
        self._waiting = _Changes._make(column[later] for column in found)
        changes = _Changes._make(column.take(now) for column in found)
        time, _, _, pool, change = changes
        live = np.zeros(len(time), np.int64)
        for number, which in split_by(pool):
            old, steps = self._peaks[number], change[which]
            live[which] = level = old.final_bytes + np.cumsum(steps)
            top = int(level.argmax())
            self._peaks[number] = old._replace(
                allocations=old.allocations + int((steps > 0).sum()),
                allocated_bytes=old.allocated_bytes + int(steps[steps > 0].sum()),
                peak_bytes=max(old.peak_bytes, int(level[top])),
                peak_ns=int(time[which[top]]) if level[top] > old.peak_bytes else old.peak_ns,
                final_bytes=int(level[-1]),
            )
        return changes, live

    def add(self, scan: Scan) -> pa.Table:
        """Each allocation and release, with the bytes that are then live in its pool."""
        (time, call, handle, pool, change), live = self.count(scan)
        columns = {
            "time_ns": arrow(time),
            "call": positions(call),
            "handle": arrow(handle),
            "process": arrow(np.array([peak.process for peak in self._peaks], np.int32)[pool]),
            "device": pa.array([peak.device for peak in self._peaks], pa.string()).take(
                arrow(pool)
            ),
            "kind": texts([peak.kind for peak in self._peaks]).take(arrow(pool)),
            "change": arrow(change),
            "live_bytes": arrow(live),
        }
        return pa.table(columns)

    def peaks(self) -> list[Peak]:
        return sorted(self._peaks, key=lambda peak: -peak.peak_bytes)

    def _new(self, scan: Scan) -> _Changes:
        state = self._state = scan.align(self._state, 0)
        table, held = scan.table, np.flatnonzero(holds_memory(scan) & (state < 2))
        born = held[state[held] == 0]
        ends = table["death"].copy()
        # If its address is given out again, it was freed by some call that is not in the trace.
        replaced = scan.objects.handles.timeline.latest(
            table["key"][born], table["birth"][born] - 1
        )
        np.minimum.at(ends, replaced[replaced >= 0], table["birth"][born[replaced >= 0]])
        freed = held[ends[held] != NEVER]
        state[born], state[freed] = 1, 2
        handles, size = np.concatenate([freed, born]), scan.ledger.bytes
        return _Changes(
            np.concatenate([ends[freed], table["birth"][born]]),
            np.concatenate([table["released_by"][freed], table["created_by"][born]]),
            scan.ids[handles],
            self._pools_of(scan, handles),
            np.concatenate([-size[freed], size[born]]),
        )

    def _pools_of(self, scan: Scan, handles: Array) -> Array:
        columns = (
            scan.table["process"][handles],
            scan.ledger.place[handles],
            kinds_of(scan, handles),
        )
        keys = mix(*columns)
        first, pools = first_of(keys), np.full(len(keys), NONE)
        for at in np.flatnonzero(first == np.arange(len(keys))).tolist():
            process, place, kind = (int(column[at]) for column in columns)
            key = process, place_name(place), KINDS[kind]
            if key not in self._pools:
                self._pools[key] = len(self._peaks)
                self._peaks.append(Peak(*key, 0, 0, 0, 0, 0))
            pools[at] = self._pools[key]
        return pools[first]


def memory_table(scans: Iterable[Scan]) -> pa.Table:
    return pa.concat_tables(map(Memory().add, scans))


def peaks(scans: Iterable[Scan]) -> list[Peak]:
    memory = Memory()
    for scan in scans:
        memory.count(scan)
    return memory.peaks()
