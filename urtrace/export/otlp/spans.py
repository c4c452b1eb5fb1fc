"""The mapping from a trace to spans."""

import time
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from urtrace.analysis.batch import Batch
from urtrace.analysis.enclosing import Enclosure, OpenRanges
from urtrace.export import calls
from urtrace.export.columns import Integers, as_is, coded, constant, numbers, present
from urtrace.export.otlp.attributes import of_arguments
from urtrace.export.otlp.ids import Ids, Kind
from urtrace.export.otlp.model import Attribute, Link, SpanIds, Spans
from urtrace.export.otlp.parts import Parts
from urtrace.export.otlp.roots import root_spans
from urtrace.export.values import Text
from urtrace.read.arrays import NONE, find, lookup
from urtrace.read.source import Source


class _Ranges(NamedTuple):
    serial: Integers
    part: Integers


class Mapper:
    """Takes a trace a batch at a time, in order. A span comes out once its end is known."""

    def __init__(self, source: Source, spans_per_trace: int, style: Text) -> None:
        self._style = style
        self._ids = Ids(source.processes)
        self._last_seen = _last_seen(source)
        self._parts = Parts(spans_per_trace)
        self._open_ranges = OpenRanges()
        self._ranges = _Ranges(np.zeros(0, np.int64), np.zeros(0, np.int64))
        self._range_parents: SpanIds = np.zeros(0, np.uint64)
        self._registrars = calls.Registrars()

    def spans(self, batch: Batch) -> Iterator[Spans]:
        around = self._open_ranges.advance(batch)
        begun, frame = around.ranges[around.carried :], batch.frame
        part = self._parts.deal(
            np.r_[numbers(begun["process"]), numbers(batch.calls["process"])],
            np.r_[numbers(begun["serial"]), frame.serial[~frame.hidden]],
        )
        yield from self._range_spans(batch, around, part[: len(begun)])
        part = self._parts.keep_with_parents(batch.calls, part[len(begun) :])
        yield from self._call_spans(batch, around, part)
        if batch.last:
            yield from root_spans(batch, self._ids, self._parts.bounds, self._last_seen)

    def _call_spans(self, batch: Batch, around: Enclosure, part: Integers) -> Iterator[Spans]:
        table, ids = batch.calls, self._ids
        process, number = numbers(table["process"]), numbers(table["id"])
        start, end = self._times(table, part)
        parent = numbers(table["parent"], NONE)
        outside = self._parents(process, part, around.of_calls)
        parent_id = np.where(parent == NONE, outside, ids.spans(Kind.CALL, process, parent))
        span_id, trace_id = ids.spans(Kind.CALL, process, number), ids.traces(process, part)
        registrar = self._registrar(batch, part)
        result = coded(table["result"])
        error = result.only(numbers(table["failed"]))
        range_names = as_is(
            pa.concat_arrays([pa.nulls(1, pa.string()), *around.ranges["name"].chunks])
        )
        shared: list[Attribute] = [
            ("thread.id", coded(table["tid"])),
            ("error.type", error),
            ("urtrace.result", result),
            ("urtrace.unfinished", calls.fate(batch, table)),
            ("urtrace.range", range_names.take(around.of_calls + 1)),
            ("urtrace.translations", calls.translation_text(batch)),
        ]
        for group in batch.groups():
            signature, rows, args = group
            name = constant(signature.name, len(rows))
            attributes = [
                ("code.function.name", name),
                ("urtrace.api", constant(signature.api, len(rows))),
                ("urtrace.call.id", as_is(args["id"].combine_chunks())),
                *((key, column.select(rows)) for key, column in shared),
                *of_arguments(group, self._style),
            ]
            links = []
            if signature.function.role == "callback":
                links = [Link(registrar.trace_id.select(rows), registrar.span_id[rows])]
            yield Spans(
                process[rows], trace_id.select(rows), span_id[rows], parent_id[rows], name,
                start[rows], end[rows], error.select(rows), attributes, links,
            )  # fmt: skip

    def _range_spans(self, batch: Batch, around: Enclosure, new: Integers) -> Iterator[Spans]:
        table, carried = around.ranges, around.carried
        process, serial = numbers(table["process"]), numbers(table["serial"])
        before = find(self._ranges.serial, serial[:carried])
        part = np.r_[self._ranges.part[before], new]
        self._ranges = _Ranges(serial, part)
        parents = self._parents(process, part, around.of_ranges)
        parents[:carried] = self._range_parents[before]
        self._range_parents = parents
        rows = np.flatnonzero(present(table["duration_ns"]) | batch.last)
        if not len(rows):
            return
        table, process, part = table.take(rows), process[rows], part[rows]
        yield Spans(
            process,
            self._ids.traces(process, part),
            self._ids.spans(Kind.RANGE, process, serial[rows]),
            parents[rows],
            coded(table["name"]),
            *self._times(table, part),
            constant(None, len(rows)),
            [
                ("thread.id", coded(table["tid"])),
                (
                    "urtrace.unfinished",
                    constant("not ended", len(rows)).only(~present(table["duration_ns"])),
                ),
            ],
        )

    def _parents(self, process: Integers, part: Integers, enclosing: Integers) -> SpanIds:
        """The enclosing range if it is in the same trace, else that trace's root."""
        roots = self._ids.spans(Kind.PART, process, part)
        if not len(self._ranges.serial):
            return roots
        ranges = self._ids.spans(Kind.RANGE, process, lookup(self._ranges.serial, enclosing))
        return np.where(lookup(self._ranges.part, enclosing) == part, ranges, roots)

    def _registrar(self, batch: Batch, part: Integers) -> Link:
        self._registrars.add(batch, part)
        rows, (parts,) = self._registrars.of(batch)
        process, call = numbers(batch.calls["process"]), np.full(len(part), NONE)
        call[rows], part = numbers(batch.calls["registered_by"])[rows], part.copy()
        part[rows] = parts
        return Link(self._ids.traces(process, part), self._ids.spans(Kind.CALL, process, call))

    def _times(self, table: pa.Table, part: Integers) -> tuple[Integers, Integers]:
        process, start = numbers(table["process"]), numbers(table["start_ns"])
        duration = numbers(table["duration_ns"], NONE)
        end = np.maximum(
            start, np.where(duration == NONE, self._last_seen[process], start + duration)
        )
        self._parts.cover(process, part, start, end)
        return start, end


def _last_seen(source: Source) -> Integers:
    """The latest time at which each process is known to have been alive."""
    now = time.time_ns()
    seen = [now if p.running else p.end_ns or p.start_ns for p in source.processes]
    for chunk in source.chunks.values():
        number = source.process_numbers[chunk.process]
        seen[number] = max(seen[number], source.start_of(chunk) + chunk.span)
    return np.array(seen, np.int64)
