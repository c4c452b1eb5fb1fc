"""Spreads intervals that overlap over lanes, since viewers misdraw or drop them on one track."""

import numpy as np

from urtrace.export.columns import Integers
from urtrace.read.arrays import ALWAYS


class Lanes:
    """Those of one track. Takes intervals in any order, some at a time."""

    def __init__(self) -> None:
        self._ends: Integers = np.empty(0, np.int64)  # when each lane is free for good

    def assign(self, start: Integers, end: Integers) -> Integers:
        order, held = np.argsort(start, kind="stable"), len(self._ends)
        begins = np.r_[np.full(held, ALWAYS), start[order]]
        ends = np.r_[self._ends, np.maximum(end, start + 1)[order]]
        lanes = _fewest_lanes(begins, ends)
        self._ends = np.full(lanes.max(initial=-1) + 1, ALWAYS)
        np.maximum.at(self._ends, lanes, ends)
        assigned = np.empty(len(order), np.int64)
        assigned[order] = lanes[held:]
        return assigned


def _fewest_lanes(start: Integers, end: Integers) -> Integers:
    """In a run of overlapping intervals that is K deep, the first K open a lane each, and the
    n-th after them follows the n-th to end."""
    at = np.arange(len(start))
    opens = np.r_[True, start[1:] >= np.maximum.accumulate(end)[:-1]][: len(at)]
    if opens.all():
        return np.zeros(len(at), np.int64)
    by_end = np.argsort(end, kind="stable")
    depth = at + 1 - np.searchsorted(end[by_end], start, "right")
    firsts, run = np.flatnonzero(opens), np.cumsum(opens) - 1
    deepest, place = np.maximum.reduceat(depth, firsts)[run], at - firsts[run]
    follows = np.where(place < deepest, at, by_end[at - deepest])
    while ((further := follows[follows]) != follows).any():
        follows = further
    lanes: Integers = place[follows]
    return lanes
