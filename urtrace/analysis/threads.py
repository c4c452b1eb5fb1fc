"""Looks back along each thread, also into earlier batches."""

import numpy as np

from urtrace.analysis.scan import Scan
from urtrace.read.arrays import Array, firsts, lasts, stable_order


def _with_room(by_lane: Array, lanes: Array) -> Array:
    return np.pad(by_lane, (0, max(0, int(lanes.max(initial=0)) + 1 - len(by_lane))))


class RunningCount:
    def __init__(self) -> None:
        self._counts: Array = np.zeros(0, np.int64)

    def before(self, scan: Scan, counted: Array, rows: Array) -> Array:
        """For each of `rows`, how many calls of its thread were `counted` before it."""
        lane = scan.frame.lane
        counts = _with_room(self._counts, lane)
        self._counts = counts + np.bincount(lane[counted], minlength=len(counts))
        if not len(rows):
            return rows
        places = np.sort(lane[counted].astype(np.int64) << 32 | counted, kind="stable")
        starts = lane[rows].astype(np.int64) << 32
        here = np.searchsorted(places, starts | rows) - np.searchsorted(places, starts)
        total: Array = counts[lane[rows]] + here
        return total


class Previous:
    def __init__(self) -> None:
        self._latest: Array = np.zeros(0, np.int64)

    @property
    def has_any(self) -> bool:
        return bool(self._latest.any())

    def of(self, scan: Scan, rows: Array, values: Array) -> Array:
        """For each of some ascending rows, the value of the one before in its thread, or 0."""
        order = stable_order(scan.frame.lane[rows])
        lane, ordered = scan.frame.lane[rows[order]], values[order].astype(np.int64)
        latest = self._latest = _with_room(self._latest, lane)
        previous = np.empty(len(rows), np.int64)
        previous[order] = np.where(firsts(lane), latest[lane], np.roll(ordered, 1))
        latest[lane[lasts(lane)]] = ordered[lasts(lane)]
        return previous
