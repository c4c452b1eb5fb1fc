"""The spans of device commands."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from urtrace.analysis.batch import Batch
from urtrace.analysis.commands import Commands
from urtrace.export.columns import Mask, as_is, coded, constant, flat, numbers, present
from urtrace.export.otlp import thinning
from urtrace.export.otlp.ids import Ids, Kind, record_numbers
from urtrace.export.otlp.model import Attribute, Links, Mapping, SpanIds, Spans
from urtrace.export.otlp.places import HIGH, LOW, OUTERMOST, OUTSIDE, ROOT, SPAN, Places, Recall
from urtrace.export.values import Text
from urtrace.read.arrays import Array

REMEMBERED = 1 << 17  # commands that later ones can link to
MOST_WAITS = 127  # so that a span has no more links than the SDK allows
_NAMES = {"api": "api", "device": "device", "queue_name": "queue", "kind": "command.kind"}


class DeviceBatch(NamedTuple):
    table: pa.Table  # the commands that became final
    ids: SpanIds
    kept: Mask  # which of them are spans
    spans: Spans | None


class CommandSpans:
    """Takes a trace a batch at a time, in order."""

    def __init__(self, ids: Ids, mapping: Mapping) -> None:
        self._ids, self._mapping = ids, mapping
        self._commands = Commands()
        self._submitted = Recall(7)

    def advance(self, batch: Batch, placed: Places) -> DeviceBatch:
        frame, rows, known = batch.frame, placed.submitters, self._submitted
        if len(rows):
            own = self._ids.spans(Kind.COMMAND, frame.process[rows], record_numbers(frame)[rows])
            fields = [placed.records[f][rows] for f in (HIGH, LOW, SPAN, OUTSIDE, OUTERMOST, ROOT)]
            known.add(frame.id[rows], np.stack([own, *fields]))
        table = self._commands.add(batch)
        own, high, low, call, parent, outermost, root = known.get(numbers(table["id"]))
        queued, ids = numbers(table["queued_ns"]), np.stack([high, low, own])
        timed = present(table["start_ns"])
        start, end = (np.where(timed, numbers(table[c]), queued) for c in ("start_ns", "end_ns"))
        kept = thinning.passes(self._mapping, outermost, end - start) & (root != 0)
        spans = None
        if kept.any():
            links = Links.of((np.arange(len(own)), np.stack([high, low, call])), self._waits(table))
            spans = Spans(
                numbers(table["process"]), ids, parent, coded(table["name"]), start, end,
                constant(None, len(own)), _attributes(table, timed, start - queued), links,
            ).take(np.flatnonzero(kept))  # fmt: skip
        if len(known.ids) > REMEMBERED * 5 // 4:
            old = known.ids < known.ids[-REMEMBERED]
            known.keep(~old | np.isin(known.ids, self._commands.waiting))
        return DeviceBatch(table, ids, kept, spans)

    def _waits(self, table: pa.Table) -> tuple[Array, SpanIds]:
        lists = flat(table["waits_for"])
        rows = numbers(pc.list_parent_indices(lists))
        few = np.arange(len(rows)) - np.searchsorted(rows, rows) < MOST_WAITS
        own, high, low, *_ = self._submitted.get(numbers(lists.flatten())[few])
        return rows[few], np.stack([high, low, own])


def _attributes(table: pa.Table, timed: Mask, latency: Array) -> list[Attribute]:
    kinds = coded(table["kind"])
    is_kernel = numbers(pc.equal(kinds.values, "kernel"))[kinds.codes]
    return [
        *((f"urtrace.{key}", coded(table[column])) for column, key in _NAMES.items()),
        ("urtrace.kernel.name", coded(table["name"]).only(is_kernel)),
        ("urtrace.command.call_id", as_is(flat(table["call"]))),
        ("urtrace.command.latency_ns", as_is(pa.array(latency, mask=~timed))),
        *((f"urtrace.command.{c}", coded(table[c])) for c in ("bytes", "direction")),
        *((f"urtrace.command.{c}", Text().render(table[c])) for c in ("global_size", "local_size")),
        ("urtrace.unfinished", constant("not timed", len(table)).only(~timed)),
    ]
