"""Which calls had a fault injected: the collector writes a mark just before each."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from urtrace.read.arrays import NONE, Array, mix
from urtrace.read.frame import Frame
from urtrace.read.signatures import MARKS_API

# In the order of enum fault, in collectors/faults/inject.c.
KINDS = {"delay": 0, "error": 1, "memory cap": 2}
_INDEX_BITS = 44


class Injected:
    """Give it the frames in order."""

    def __init__(self) -> None:
        # The marks whose calls are in a later frame, or may come again.
        self._keys, self._kinds = np.empty(0, np.int64), np.empty(0, np.int8)

    def of(self, frame: Frame) -> Array:
        """A code of KINDS for each row, or NONE."""
        found = np.full(len(frame), NONE, np.int8)
        marks = frame.groups(lambda s: (s.api, s.name) == (MARKS_API, "urtrace_fault"))
        if not len(frame) or not (marks or len(self._keys)):
            return found
        own = frame.lane.astype(np.int64) << _INDEX_BITS | frame.index % (1 << _INDEX_BITS)
        keys = np.concatenate([self._keys, *(own[rows] + 1 for _, rows in marks)])
        codes = (frame.heap.read(frame.inputs[rows], "u1") - 1 for _, rows in marks)
        kinds = np.concatenate([self._kinds, *(np.minimum(c, 2).astype(np.int8) for c in codes)])
        order = np.argsort(keys)
        at = order[np.minimum(np.searchsorted(keys, own, sorter=order), len(keys) - 1)]
        rows = np.flatnonzero(keys[at] == own)
        found[rows] = kinds[at[rows]]
        waiting = np.ones(len(keys), bool)
        waiting[at[rows[frame.returned[rows]]]] = False
        self._keys, self._kinds = keys[waiting], kinds[waiting]
        return found


class Injection(NamedTuple):
    fault: str
    function: str
    result: str | None
    calls: int


class Injections:
    """Counts a trace's injected faults, a batch of calls at a time."""

    def __init__(self) -> None:
        self._counts: Counter[tuple[str, str, str | None]] = Counter()

    def add(self, calls: pa.Table) -> None:
        if calls["injected"].null_count == len(calls):
            return
        table = calls.select(["injected", "function", "result"])
        table = table.filter(table["injected"].is_valid())
        columns = [column.combine_chunks() for column in table.columns]
        codes = [column.indices.fill_null(NONE).to_numpy() for column in columns]
        _, firsts, counts = np.unique(mix(*codes), return_index=True, return_counts=True)
        for row, count in sorted(zip(firsts.tolist(), counts.tolist(), strict=True)):
            fault, function, result = (column[row].as_py() for column in columns)
            self._counts[fault, function, result] += count

    def merge(self, other: "Injections") -> None:
        self._counts += other._counts

    def rows(self) -> list[Injection]:
        return [Injection(*names, count) for names, count in self._counts.items()]
