"""The spans of calls."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from urtrace.analysis.batch import Batch
from urtrace.analysis.sites import Sites
from urtrace.export import calls
from urtrace.export.columns import BYTES, Coded, Mask, as_is, coded, constant, flat
from urtrace.export.otlp import thinning
from urtrace.export.otlp.attributes import of_arguments
from urtrace.export.otlp.model import Attribute, Links, Mapping, Spans
from urtrace.export.otlp.places import OUTERMOST, OUTSIDE, PARENT, REQUEST, ROOT, Places
from urtrace.export.values import Outbound
from urtrace.read.arrays import NEVER, Array


class CallSpans:
    """Takes a trace a batch at a time, in order."""

    def __init__(self, mapping: Mapping) -> None:
        self._mapping = mapping
        self._registrars, self._sites = calls.Registrars(), Sites()
        self._site_columns: dict[str, pa.Array] = {}

    def thin(self, batch: Batch, places: Array) -> Mask:
        """Which rows of the frame are spans. A call that failed or never returned always is one,
        and gets a parent that is one too."""
        frame = batch.frame
        duration = np.where(frame.returned, frame.duration, NEVER)
        passes = thinning.passes(self._mapping, places[OUTERMOST], duration)
        exempt = ~passes & (frame.failed | ~frame.returned)
        places[PARENT, exempt] = places[OUTSIDE, exempt]
        kept: Mask = (passes | exempt) & (places[ROOT] != 0) & ~frame.hidden
        return kept

    def spans(self, batch: Batch, placed: Places, kept: Mask) -> Iterator[tuple[Array, Spans]]:
        """Each function's rows of the frame, and their spans."""
        frame, table, places = batch.frame, batch.calls, placed.records
        shown = np.flatnonzero(~frame.hidden)
        self._registrars.add(batch, *(words[shown] for words in places[:3]))
        callbacks, registrars = self._registrars.of(batch)
        result, overflowed = coded(table["result"]), places[REQUEST][2].any()
        shared: list[Attribute] = [
            ("thread.id", coded(table["tid"])),
            ("urtrace.result", result),
            ("urtrace.range", _or_null(flat(placed.ranges["name"]), placed.enclosing)),
            ("urtrace.translations", calls.translation_text(batch)),
            ("urtrace.injected", coded(table["injected"])),
            *self._call_sites(batch),
        ]
        mapping = self._mapping
        style = Outbound(mapping.with_values, batch.contents if mapping.with_sources else None)
        for group in batch.groups(among=kept):
            signature, rows, args = group
            at = shown[rows]
            name, failed = constant(signature.name, len(rows)), frame.failed[at]
            error = result.select(rows).only(failed) if failed.any() else constant(None, len(rows))
            attributes = [
                ("code.function.name", name),
                ("urtrace.api", constant(signature.api, len(rows))),
                ("urtrace.call.id", as_is(flat(args["id"]))),
                ("error.type", error),
                *((key, column.select(rows)) for key, column in shared),
                *of_arguments(group, style),
            ]
            links = [(np.arange(len(rows)), places[REQUEST, at])] if overflowed else []
            if signature.function.role == "callback":
                own = np.isin(callbacks, rows)
                links.append((np.searchsorted(rows, callbacks[own]), registrars[:, own]))
            ids = np.stack([words[at] for words in places[: PARENT + 1]])
            spans = Spans(
                frame.process[at], ids[:PARENT], ids[PARENT], name, frame.start[at], frame.end[at],
                error, attributes, Links.of(*links) if links else None,
            )  # fmt: skip
            yield at, spans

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


def _or_null(values: pa.Array, positions: Array) -> Coded:
    return Coded(pa.concat_arrays([pa.nulls(1, values.type), values]), positions + 1)
