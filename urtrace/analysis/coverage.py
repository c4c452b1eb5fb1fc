"""The time that a set of intervals covers, and its longest gaps, in bounded memory."""

from typing import NamedTuple

import numpy as np

from urtrace.read.arrays import Array

KEPT = 1 << 17  # intervals that stay open to those that arrive out of order
GAPS = 1 << 16


class Intervals(NamedTuple):
    start: Array
    end: Array
    tag: Array  # of a gap, that of the interval that ends it

    def take(self, which: Array | slice) -> "Intervals":
        return Intervals._make(column[which] for column in self)


NO_INTERVALS = Intervals._make(np.empty((3, 0), np.int64))


def _join(parts: list[Intervals]) -> Intervals:
    return Intervals._make(map(np.concatenate, zip(*parts, strict=True)))


class Coverage:
    def __init__(self, least_gap: int) -> None:
        self._least_gap = least_gap
        self._parts = [NO_INTERVALS]
        self._held = 0
        self._covered = 0  # by the intervals that were dropped
        self._gaps = NO_INTERVALS
        self._frontier = 0

    def add(self, intervals: Intervals) -> None:
        self._parts.append(intervals)
        self._held += len(intervals.start)
        if self._held > 2 * KEPT:
            merged = self._merged()
            if (dropped := len(merged.start) - KEPT) > 0:
                self._covered += int((merged.end - merged.start)[:dropped].sum())
                self._gaps = self._with_gaps_of(merged.take(slice(dropped + 1)))
                self._frontier = int(merged.start[dropped])
                self._parts, self._held = [merged.take(slice(dropped, None))], KEPT

    def covered(self) -> int:
        merged = self._merged()
        return self._covered + int((merged.end - merged.start).sum())

    def gaps(self) -> Intervals:
        """The longest, in order of time."""
        return self._with_gaps_of(self._merged())

    def _merged(self) -> Intervals:
        every = _join(self._parts)
        start, end, tag = every.take(np.argsort(every.start, kind="stable"))
        start = np.maximum(start, self._frontier)
        reach = np.maximum(np.maximum.accumulate(end), start)
        begins = np.append(True, start[1:] > reach[:-1])[: len(start)]
        merged = Intervals(start[begins], reach[np.roll(begins, -1)], tag[begins])
        self._parts, self._held = [merged], len(merged.start)
        return merged

    def _with_gaps_of(self, merged: Intervals) -> Intervals:
        new = Intervals(merged.end[:-1], merged.start[1:], merged.tag[1:])
        gaps = _join([self._gaps, new.take(new.end - new.start >= self._least_gap)])
        return gaps.take(np.sort(np.argsort(gaps.start - gaps.end, kind="stable")[:GAPS]))
