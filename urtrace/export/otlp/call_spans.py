"""The spans of calls."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pyarrow as pa

from urtrace.analysis.batch import Batch
from urtrace.analysis.injected import KINDS
from urtrace.analysis.sites import Sites
from urtrace.export import calls
from urtrace.export.columns import BYTES, Coded, Mask, as_is, coded, constant, flat
from urtrace.export.otlp import thinning
from urtrace.export.otlp.attributes import of_arguments
from urtrace.export.otlp.model import Attribute, Links, Mapping, SpanIds, Spans
from urtrace.export.otlp.places import OUTERMOST, OUTSIDE, PARENT, REQUEST, ROOT, Places
from urtrace.export.values import Outbound
from urtrace.read.arrays import NEVER, NONE, Array

CALL_ID = "urtrace.call.id"


@dataclass
class Calls:
    """A batch's calls, each with its place. Rows are the frame's."""

    batch: Batch
    mapping: Mapping
    places: Array
    kept: Mask  # whether the row is a span
    result: Coded
    context: list[Attribute]  # those that do not come from a call's own record
    callbacks: tuple[Array, Array]  # their rows, and the ids of the calls that registered them

    @cached_property
    def ordinary(self) -> Mask:
        """The spans that have ended, and have no links."""
        ordinary: Mask = self.kept & self.batch.frame.returned & (self.places[REQUEST][2] == 0)
        ordinary[self.callbacks[0]] = False
        return ordinary

    @property
    def traits(self) -> list[Coded]:
        """All that a span's attributes depend on, besides its call's id, function and arguments."""
        return [self.result, *(column for _, column in self.context)]

    def places_and_times(self, rows: Array) -> tuple[SpanIds, Array, Array, Array]:
        ids, frame = self.places[: PARENT + 1].take(rows, axis=1), self.batch.frame
        return ids[:PARENT], ids[PARENT], frame.start[rows], frame.end[rows]

    def spans(self, rows: Array) -> Iterator[tuple[Array, Spans]]:
        """Each function's share of these rows, and their spans."""
        if not len(rows):
            return
        batch, frame, mapping = self.batch, self.batch.frame, self.mapping
        among, shown = np.zeros(len(frame), bool), np.flatnonzero(~frame.hidden)
        among[rows] = True
        translations = _translations(batch, among)
        style = Outbound(mapping.with_values, batch.contents if mapping.with_sources else None)
        for group in batch.groups(among=among):
            signature, at, count = group.signature, shown[group.rows], len(group.rows)
            name, result = constant(signature.name, count), self.result.select(at)
            error = result.only(batch.errors[at])
            attributes = [
                ("code.function.name", name),
                ("urtrace.api", constant(signature.api, count)),
                (CALL_ID, as_is(flat(group.args["id"]))),
                ("error.type", error),
                ("urtrace.result", result),
                ("urtrace.translations", translations.select(group.rows)),
                *((key, column.select(at)) for key, column in self.context),
                *of_arguments(group, style),
            ]
            ids, parents, start, end = self.places_and_times(at)
            links = self._links(at)
            yield (
                at,
                Spans(frame.process[at], ids, parents, name, start, end, error, attributes, links),
            )

    def _links(self, rows: Array) -> Links | None:
        if self.ordinary[rows].all():
            return None
        callbacks, registrars = self.callbacks
        own = np.isin(callbacks, rows)
        return Links.of(
            (np.arange(len(rows)), self.places[REQUEST, rows]),
            (np.searchsorted(rows, callbacks[own]), registrars[:, own]),
        )


class CallSpans:
    """Takes a trace a batch at a time, in order."""

    def __init__(self, mapping: Mapping) -> None:
        self._mapping = mapping
        self._registrars, self._sites = calls.Registrars(), Sites()
        self._site_columns: dict[str, pa.Array] = {}

    def advance(self, batch: Batch, placed: Places) -> Calls:
        frame, places = batch.frame, placed.records
        kept, shown = self._thin(batch, places), np.flatnonzero(~frame.hidden)
        self._registrars.add(batch, *places[:3])
        callbacks, registrars = self._registrars.of(batch)

        def by_row(column: Coded) -> Coded:
            codes = np.zeros(len(frame), np.int32)
            if len(column.values) > 1:
                codes[shown] = column.codes
            return Coded(column.values, codes)

        context = [
            ("thread.id", coded(frame.tid)),
            ("urtrace.range", by_row(_range_names(placed))),
            ("urtrace.injected", _or_null(pa.array(list(KINDS)), batch.injected)),
            *((key, by_row(column)) for key, column in self._call_sites(batch)),
        ]
        codes, names, _ = batch.results
        result = _or_null(pa.array(names, pa.string()), codes)
        links = shown[callbacks], registrars
        return Calls(batch, self._mapping, places, kept, result, context, links)

    def _thin(self, batch: Batch, places: Array) -> Mask:
        """Which rows of the frame are spans. A call that failed or never returned always is one,
        and gets a parent that is one too."""
        frame = batch.frame
        duration = np.where(frame.returned, frame.duration, NEVER)
        passes = thinning.passes(self._mapping, places[OUTERMOST], duration)
        exempt = ~passes & (batch.errors | ~frame.returned)
        places[PARENT, exempt] = places[OUTSIDE, exempt]
        kept: Mask = (passes | exempt) & (places[ROOT] != 0) & ~frame.hidden
        return kept

    def _call_sites(self, batch: Batch) -> list[Attribute]:
        known = len(self._sites)
        site = self._sites.of(batch)
        if len(self._sites) > known:
            rows = self._sites.table().to_pylist()

            def of_python_or_native(name: str, kind: pa.DataType) -> pa.Array:
                return pa.array([r["python_" * bool(r["python_file"]) + name] for r in rows], kind)

            self._site_columns = {
                "code.file.path": of_python_or_native("file", BYTES),
                "code.line.number": of_python_or_native("line", pa.int64()),
                "urtrace.site": pa.array([row["place"] for row in rows], BYTES),
                "urtrace.site.function": of_python_or_native("function", BYTES),
            }
        return [(key, _or_null(values, site)) for key, values in self._site_columns.items()]


def _translations(batch: Batch, among: Mask) -> Coded:
    """Those of the other calls are left out, since they cost time."""
    objects, some = batch.objects, copy(batch)
    some.tracked = replace(objects, found=np.where(among[objects.rows], objects.found, NONE))
    return calls.translation_text(some)


def _range_names(placed: Places) -> Coded:
    names = coded(placed.ranges["name"])
    return _or_null(names.values, np.append(names.codes, NONE)[placed.enclosing])


def _or_null(values: pa.Array, positions: Array) -> Coded:
    return Coded(pa.concat_arrays([pa.nulls(1, values.type), values]), positions + 1)
