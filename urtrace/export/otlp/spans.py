"""The mapping from a trace to spans."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from urtrace.analysis.batch import Batch
from urtrace.export.calls import FATES
from urtrace.export.columns import coded, constant, numbers, present
from urtrace.export.otlp.call_spans import Calls, CallSpans
from urtrace.export.otlp.command_spans import CommandSpans, DeviceBatch
from urtrace.export.otlp.ids import Ids
from urtrace.export.otlp.model import Mapping, Spans
from urtrace.export.otlp.parts import Parts
from urtrace.export.otlp.places import PARENT, PART, ROOT, Placer, Places
from urtrace.export.otlp.roots import root_spans, with_processes
from urtrace.read.arrays import NONE, Array
from urtrace.read.source import Source


class Mapped(NamedTuple):
    calls: Calls
    device: DeviceBatch
    others: list[Spans]  # all but the ordinary calls

    @property
    def spans(self) -> Iterator[Spans]:
        yield from (spans for _, spans in self.calls.spans(np.flatnonzero(self.calls.ordinary)))
        yield from self.others


class Mapper:
    """Takes a trace a batch at a time, in order. A span comes out once its end is known."""

    def __init__(self, mapping: Mapping) -> None:
        self.ids = Ids()
        self.thinned = 0
        self._parts = Parts(mapping.spans_per_trace)
        self._placer = Placer(self.ids, self._parts)
        self._calls, self._commands = CallSpans(mapping), CommandSpans(self.ids, mapping)
        self._running: dict[int, tuple[int, Spans]] = {}  # the part and span of a call, by its id

    def advance(self, batch: Batch) -> Mapped:
        frame = batch.frame
        self.ids.learn(batch.processes)
        self._parts.learn(frame.source, self.ids.seeds[2])
        placed = self._placer.advance(batch)
        device = self._commands.advance(batch, placed)
        calls = self._calls.advance(batch, placed)
        left_out = ~calls.kept & ~frame.hidden & frame.returned
        self.thinned += int(left_out.sum() + (~device.kept).sum())
        return Mapped(calls, device, list(self._others(calls, placed, device.spans)))

    def _others(self, calls: Calls, placed: Places, device: Spans | None) -> Iterator[Spans]:
        batch, frame, part = calls.batch, calls.batch.frame, placed.records[PART]
        for returned in frame.id[: frame.again].tolist():
            self._running.pop(returned, None)
        for rows, spans in calls.spans(np.flatnonzero(calls.kept & ~calls.ordinary)):
            ended = frame.returned[rows]
            for at in np.flatnonzero(~ended):
                held = int(part[rows[at]]), spans.take(np.array([at]))
                self._running[int(frame.id[rows[at]])] = held
            if ended.any():
                yield spans.take(np.flatnonzero(ended))
        if device:
            yield device
        rows = np.flatnonzero(~frame.hidden & (batch.nest.parent == NONE))
        start = frame.start[rows]
        end = start + frame.duration[rows] * frame.returned[rows]
        self._parts.cover(frame.process[rows], part[rows], start, end)
        alive = last_seen(frame.source) if batch.last else None
        yield from self._range_spans(placed, alive)
        if alive is None:
            bounds = self._parts.take_full(self._unended(placed))
        else:
            yield from self._never_returned(batch, alive)
            bounds = with_processes(self._parts.take_rest(), batch, alive)
        if bounds:
            yield root_spans(batch, self.ids, bounds, self._parts.latest)

    def _unended(self, placed: Places) -> set[tuple[int, int]]:
        rows = ~present(placed.ranges["duration_ns"])
        ranges = np.stack([numbers(placed.ranges["process"]), placed.of_ranges[PART]])[:, rows]
        calls = {(int(span.process[0]), part) for part, span in self._running.values()}
        return calls | {(process, part) for process, part in ranges.T.tolist()}

    def _never_returned(self, batch: Batch, alive: Array) -> Iterator[Spans]:
        for part, span in self._running.values():
            end = np.maximum(span.start_ns, alive[span.process])
            self._parts.cover(span.process, np.array([part]), span.start_ns, end)
            fate = constant(FATES[batch.processes[span.process[0]].running], 1)
            attributes = [*span.attributes, ("urtrace.unfinished", fate)]
            yield span._replace(end_ns=end, attributes=attributes)

    def _range_spans(self, placed: Places, alive: Array | None) -> Iterator[Spans]:
        due = present(placed.ranges["duration_ns"]) | (alive is not None)
        rows = np.flatnonzero(due & (placed.of_ranges[ROOT] != 0))
        if not len(rows):
            return
        table, places = placed.ranges.take(rows), placed.of_ranges[:, rows]
        process, start = numbers(table["process"]), numbers(table["start_ns"])
        ended, end = present(table["duration_ns"]), start + numbers(table["duration_ns"])
        if alive is not None:
            end = np.where(ended, end, np.maximum(start, alive[process]))
        self._parts.cover(process, places[PART], start, end)
        attributes = [
            ("thread.id", coded(table["tid"])),
            ("urtrace.unfinished", constant("not ended", len(rows)).only(~ended)),
        ]
        yield Spans(
            process, places[:PARENT], places[PARENT], coded(table["name"]), start, end,
            constant(None, len(rows)), attributes,
        )  # fmt: skip


def last_seen(source: Source) -> Array:
    """The latest time at which each process is known to have been alive."""
    now = time.time_ns()
    seen = [now if p.running else p.end_ns or p.start_ns for p in source.processes]
    for chunk in source.chunks.values():
        number = source.process_numbers[chunk.process]
        seen[number] = max(seen[number], source.start_of(chunk) + chunk.span)
    return np.array(seen, np.int64)
