"""Which range each call was made in."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from urtrace.analysis import ranges
from urtrace.analysis.batch import Batch
from urtrace.analysis.timeline import Timeline
from urtrace.read.arrays import NEVER, NONE, Array, mix


class Enclosure(NamedTuple):
    # The ranges open at any time in the batch: `ranges.pair`'s columns, and the begin's `serial`.
    ranges: pa.Table
    carried: int  # so many first ranges began in earlier batches
    of_ranges: Array  # the row of the innermost range around each range's start, or NONE
    of_calls: Array


class OpenRanges:
    """Takes a trace a batch at a time, in order."""

    def __init__(self) -> None:
        self._open = ranges.MARKS.empty_table()

    def advance(self, batch: Batch) -> Enclosure:
        carried, marks = len(self._open), pa.concat_tables([self._open, batch.marks])
        begins = marks.filter(marks["begins"])
        table = ranges.pair(marks).append_column("serial", begins["serial"])
        self._open = begins.filter(table["duration_ns"].is_null())
        if not len(table):
            return Enclosure(table, 0, np.full(0, NONE), np.full(batch.count, NONE))
        start, serial = table["start_ns"].to_numpy(), table["serial"].to_numpy()
        duration = table["duration_ns"].fill_null(NONE).to_numpy()
        end = np.where(duration == NONE, NEVER, start + duration)
        begun = Timeline(_threads(table), serial)
        outer = begun.latest(_threads(table), serial - 1)
        _skip_ended(outer, start, end, outer)
        inner = begun.latest(_threads(batch.calls), batch.frame.serial[~batch.frame.hidden])
        _skip_ended(inner, batch.calls["start_ns"].to_numpy(), end, outer)
        return Enclosure(table, carried, outer, inner)


def _threads(table: pa.Table) -> Array:
    return mix(table["process"].to_numpy(), table["tid"].to_numpy())


def _skip_ended(found: Array, times: Array, end: Array, outer: Array) -> None:
    """Moves outward from each range found, until one was still open at the time."""
    rows = np.arange(len(found))
    while len(rows := rows[(found[rows] != NONE) & (end[found[rows]] <= times[rows])]):
        found[rows] = outer[found[rows]]
