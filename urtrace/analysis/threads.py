"""Looks back along each thread, also into earlier batches."""

import numpy as np

from urtrace.analysis.scan import Scan
from urtrace.read.arrays import Array, firsts, lasts, offsets_of, stable_order


def _with_room(by_lane: Array, lanes: Array) -> Array:
    return np.pad(by_lane, (0, max(0, int(lanes.max(initial=0)) + 1 - len(by_lane))))


class RunningCount:
    def __init__(self) -> None:
        self._counts: Array = np.zeros(0, np.int64)

    def before(self, scan: Scan, counted: Array, rows: Array) -> Array:
        """For each of `rows`, how many calls of its thread were `counted`, a mask, before it."""
        lane, order = scan.frame.lane, scan.frame.by_lane
        counts = _with_room(self._counts, lane)
        ordered = counted.take(order)
        running = offsets_of(ordered)
        lane_starts = running[
            np.searchsorted(lane, np.arange(len(counts) + 1, dtype=lane.dtype), sorter=order)
        ]
        self._counts = counts + np.diff(lane_starts)
        if not len(rows):
            return rows
        by_row = np.empty(len(order), np.int64)
        by_row[order] = running[:-1]
        total: Array = by_row.take(rows) + (counts - lane_starts[:-1]).take(lane.take(rows))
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
