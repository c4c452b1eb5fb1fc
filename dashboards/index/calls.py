"""The calls and the ranges. A call's position among the spans is its id."""

import numpy as np
import pyarrow as pa

from urtrace.analysis import ranges
from urtrace.analysis.batch import Batch
from urtrace.analysis.errors import Errors, Failure
from urtrace.analysis.functions import FunctionTime, TimeByFunction
from urtrace.dashboards.index.spans import RUNNING, Kind, Row, Spans
from urtrace.dashboards.index.store import BLOCK
from urtrace.export.columns import numbers
from urtrace.read.arrays import NONE, Array, mix


class Calls:
    def __init__(self) -> None:
        self.spans = Spans()
        self.functions: list[FunctionTime] = []
        self.errors: list[Failure] = []
        self.running: list[int] = []
        self._functions, self._errors = TimeByFunction(), Errors()
        self._running: set[int] = set()

    def add(self, batch: Batch, following: bool = False) -> None:
        calls, columns = batch.calls, batch.columns
        self._errors.add(batch)
        self._functions.add(batch, following)
        ids, start = columns["id"].values, columns["start_ns"].values
        duration = numbers(calls["duration_ns"], RUNNING)
        thread = columns["process"].values.astype(np.int64) << 32 | columns["tid"].values
        what = (columns["result"].values - NONE).astype(np.int64) << 40 | columns["depth"].values
        what |= columns["function"].values.astype(np.int64) << 16 | columns["api"].values << 8
        kind = self.spans.codes(mix(thread, what), lambda rows: _kinds(calls.take(rows)))
        again = int(np.searchsorted(ids >= len(self.spans), True))
        if again:
            self.spans.finish(ids[:again], duration[:again], kind[:again])
            self._running.difference_update(ids[:again].tolist())
        self.spans.append(start[again:], duration[again:], kind[again:])
        self._running.update(ids[duration == RUNNING].tolist())

    def enclosing(self, call: int) -> int | None:
        """The call that this one was made in, if it began no more than a block of calls before."""
        store, rows = self.spans.store, self.spans.rows
        row = self.spans.kinds[store.row(call)["kind"]].row
        if (above := rows.get(row._replace(level=row.level - 1))) is None:
            return None
        for reach in 64, BLOCK:
            kinds = store.read("kind", slice(max(0, call - reach), call))
            if len(found := np.flatnonzero(self.spans.row_of_kind[kinds] == above)):
                return call - len(kinds) + int(found[-1])
        return None

    def publish(self) -> None:
        self.functions, self.errors = self._functions.rows(), self._errors.rows()
        self.running = sorted(self._running)


def _kinds(calls: pa.Table) -> list[Kind]:
    names = ["process", "tid", "depth", "function", "api", "result", "failed"]
    return [
        Kind(Row(process, tid, depth), function, api, result or "", failed)
        for process, tid, depth, function, api, result, failed in zip(
            *calls.select(names).to_pydict().values(), strict=True
        )
    ]


class Ranges:
    def __init__(self) -> None:
        self.spans = Spans()
        self._open = ranges.MARKS.empty_table()
        self._positions: Array = np.empty(0, np.int64)  # of the open ones

    def add(self, batch: Batch) -> None:
        if not len(batch.marks):
            return
        marks = pa.concat_tables([self._open, batch.marks])
        paired, old = ranges.pair(marks), len(self._open)
        start, duration = numbers(paired["start_ns"]), numbers(paired["duration_ns"], RUNNING)
        process, tid = numbers(paired["process"]), numbers(paired["tid"])
        level = _levels(mix(process, tid), start, start + duration)
        name = numbers(paired["name"].combine_chunks().dictionary_encode().indices)

        def kinds_at(rows: Array) -> list[Kind]:
            places = zip(*(column[rows].tolist() for column in (process, tid, level)), strict=True)
            names = paired["name"].take(rows).to_pylist()
            return [Kind(Row(*at), n, "range") for at, n in zip(places, names, strict=True)]

        kind = self.spans.codes(mix(process, tid, level, name), kinds_at)
        ended = np.flatnonzero(duration[:old] != RUNNING)
        where = self._positions[ended]
        self.spans.finish(where, duration[ended], self.spans.store.take("kind", where))
        positions = np.append(self._positions, np.arange(len(start) - old) + len(self.spans))
        self.spans.append(start[old:], duration[old:], kind[old:])
        self._open = marks.filter(marks["begins"]).filter(duration == RUNNING)
        self._positions = positions[duration == RUNNING]


def _levels(thread: Array, start: Array, end: Array) -> Array:
    """How many ranges of its thread are open when each begins, up to a limit."""
    order = np.lexsort((np.concatenate([start, end]), np.tile(thread, 2)))
    open_after = np.empty_like(order)
    open_after[order] = np.cumsum(np.where(order < len(start), 1, -1))
    return np.minimum(open_after[: len(start)] - 1, 7)
