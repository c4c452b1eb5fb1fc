"""Cuts a process's spans into parts, each a trace small enough for a back end to show."""

from collections import Counter
from collections.abc import Collection
from itertools import islice
from typing import TypeAlias

import numpy as np

from urtrace.export.columns import Integers, Mask, coded
from urtrace.export.otlp.cuts import Cuts
from urtrace.read.arrays import NEVER, Array, firsts, split_by
from urtrace.read.source import Source

Bounds: TypeAlias = dict[tuple[int, int], tuple[int, int]]  # start and end, by process and part
_MOST_REQUESTS = 1 << 16


class Parts:
    """Takes a trace's records a batch at a time, in order. A record's weight is its spans."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._cuts: list[Cuts] = []
        self._counts: Counter[int] = Counter()
        self._steps: Counter[int] = Counter()
        self._requests: dict[int, int] = {}
        self._bounds: Bounds = {}
        self._taken: Counter[int] = Counter()  # parts before it are gone, unless in `_bounds`
        self.latest: Counter[int] = Counter()  # each process's part

    def learn(self, source: Source, seeds: Array) -> None:
        for number, process in enumerate(source.processes[len(self._cuts) :], len(self._cuts)):
            path = source.path / "exports" / f"cuts-{int(seeds[number]) % 2**64:016x}-{self._size}"
            self._cuts.append(cuts := Cuts(path, keep=process.running is not False))
            self._counts[number], self._steps[number] = cuts.count, cuts.count // self._size

    def deal(self, process: Integers, start: Integers, weight: Integers, outermost: Mask) -> Array:
        """The part of each record. Only an outermost span can begin one."""
        part = np.empty(len(process), np.int64)
        for number, rows in split_by(process):
            cuts, times = self._cuts[number], start[rows]
            own = weight[rows] * (times >= cuts.counted_from)
            before = self._counts[number] + own.cumsum() - own
            steps = before // self._size * (outermost[rows] & (times > cuts.seen))
            steps = np.maximum.accumulate(np.r_[self._steps[number], steps])
            new = np.flatnonzero(steps[1:] != steps[:-1])
            new = new[firsts(times[new])]
            cuts.add(times[new], before[new], int(times.max()))
            part[rows] = parts = np.searchsorted(cuts.times, times, side="right")
            self._counts[number], self._steps[number] = int(before[-1] + own[-1]), int(steps[-1])
            self.latest[number] = max(self.latest[number], int(parts[-1]))
        return part

    def fit(self, traces: Integers, weight: Integers) -> Mask:
        """Whether there is still room for each record in a trace of the program's own."""
        column, fits = coded(traces), np.empty(len(traces), bool)
        distinct = column.values.to_pylist()
        for code, rows in split_by(column.codes):
            after = self._requests.pop(distinct[code], 0) + weight[rows].cumsum()
            fits[rows], self._requests[distinct[code]] = after <= self._size, int(after[-1])
        for oldest in list(islice(self._requests, max(0, len(self._requests) - _MOST_REQUESTS))):
            del self._requests[oldest]
        return fits

    def cover(self, process: Integers, part: Integers, start: Integers, end: Integers) -> None:
        """Widens the bounds of the parts, and of their processes, to hold these spans."""
        if not len(part):
            return
        keys = process.astype(np.int64) << 32 | np.maximum(part, 0)
        order = np.argsort(keys, kind="stable")
        runs = np.flatnonzero(firsts(keys[order]))
        least, most = np.minimum.reduceat(start[order], runs), np.maximum.reduceat(end[order], runs)
        for key, first, last in np.stack([keys[order[runs]], least, most], axis=1).tolist():
            for place in divmod(key, 1 << 32), (key >> 32, 0):
                if place not in self._bounds and 0 < place[1] < self._taken[place[0]]:
                    continue  # a call that showed late must not bring its root a second time
                old = self._bounds.get(place, (NEVER, 0))
                self._bounds[place] = min(old[0], first), max(old[1], last)

    def take_full(self, unended: Collection[tuple[int, int]]) -> Bounds:
        """The parts that can get no more spans. A process's first lasts as long as it does."""
        full = [k for k in self._bounds if 0 < k[1] < self.latest[k[0]] and k not in unended]
        self._taken = self.latest.copy()
        return {key: self._bounds.pop(key) for key in full}

    def take_rest(self) -> Bounds:
        return self._bounds
