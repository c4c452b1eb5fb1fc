"""Cuts a process's spans into parts, each a trace small enough for a back end to show."""

import numpy as np
import pyarrow as pa

from urtrace.export.columns import Integers, numbers
from urtrace.read.arrays import NEVER, NONE, find, split_by


class Parts:
    """Takes a trace a batch at a time, in order."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._counts: dict[int, int] = {}
        self._open = np.zeros((2, 0), np.int64)  # id and part of what may enclose later calls
        self._open_ends = np.zeros(0, np.int64)
        self.bounds: dict[tuple[int, int], tuple[int, int]] = {}  # by process and part

    def deal(self, process: Integers, serial: Integers) -> Integers:
        """The part of each new span, by its place among its process's."""
        part, order = np.empty(len(process), np.int64), np.argsort(serial, kind="stable")
        for number, rows in split_by(process[order]):
            first = self._counts.get(number, 0)
            self._counts[number] = first + len(rows)
            part[order[rows]] = np.arange(first, first + len(rows)) // self._size
        return part

    def keep_with_parents(self, calls: pa.Table, part: Integers) -> Integers:
        """Moves each nested call to the part of its outermost call."""
        carried, start = len(self._open_ends), numbers(calls["start_ns"])
        known = np.concatenate([self._open, [numbers(calls["id"]), part]], axis=1)
        parent = numbers(calls["parent"], NONE)
        for depth, rows in split_by(numbers(calls["depth"])):
            if depth:
                at = find(known[0], parent[rows])
                known[1, carried + rows[at != NONE]] = known[1, at[at != NONE]]
        duration = numbers(calls["duration_ns"], NONE)
        ends = np.r_[self._open_ends, np.where(duration == NONE, NEVER, start + duration)]
        still_open = ends >= start.max(initial=0)
        self._open, self._open_ends = known[:, still_open], ends[still_open]
        return known[1, carried:]

    def cover(self, process: Integers, part: Integers, start: Integers, end: Integers) -> None:
        """Widens the parts' bounds to hold these spans."""
        width = int(part.max(initial=0)) + 1
        for key, rows in split_by(process.astype(np.int64) * width + part):
            first, last = self.bounds.get(divmod(key, width), (NEVER, 0))
            bounds = min(first, int(start[rows].min())), max(last, int(end[rows].max()))
            self.bounds[divmod(key, width)] = bounds
