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
        """For each of `rows`, how many calls of its thread were `counted`, a mask, before it."""
        frame, lane = scan.frame, scan.frame.lane
        counts = _with_room(self._counts, lane)
        running = np.zeros(len(lane) + 1, np.int32)
        np.cumsum(counted.take(frame.by_lane), out=running[1:])
        every = np.arange(len(counts) + 1, dtype=lane.dtype)
        lane_starts = running.take(np.searchsorted(lane, every, sorter=frame.by_lane))
        self._counts = counts + np.diff(lane_starts)
        if not len(rows):
            return rows
        total: Array = (counts - lane_starts[:-1]).take(lane.take(rows))
        total += running.take(frame.place_by_lane.take(rows))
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
