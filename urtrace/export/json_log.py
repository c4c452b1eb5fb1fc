"""One JSON object for each call, one to a line."""

import json
from collections.abc import Iterator

import pyarrow as pa

from urtrace.analysis.batch import Batch, Group
from urtrace.analysis.sites import Sites
from urtrace.export import calls, scalars
from urtrace.export.columns import Coded
from urtrace.export.pieces import Piece, Plain
from urtrace.export.rows import join_in_blocks
from urtrace.export.values import Json
from urtrace.read.arrow import texts
from urtrace.read.process import Process
from urtrace.read.values import ADDRESS

_JSON = Json()
_COLUMNS = (
    "id", "pid", "tid", "api", "function", "start_ns", "duration_ns", "result", "failed", "parent",
    "depth", "registered_by",
)  # fmt: skip


class JsonLog:
    def __init__(self) -> None:
        self.sites = Sites()

    def blocks(self, batch: Batch) -> Iterator[pa.Array]:
        pieces, marks = self.lines(batch), batch.marks
        if not len(marks):
            return join_in_blocks(pieces, len(batch.calls))
        columns = [marks[name] for name in ("name", "begins", "time_ns")]
        marked: list[Piece] = ["{", *_JSON.fields(["range", "begins", "time_ns"], columns)]
        marked += calls.places(batch, marks, _place)
        marked.append(calls.threads(batch, marks, ',"pid":{},"tid":{}}}\n'))
        return calls.with_marks(batch, pieces, marked)

    def skip(self, batch: Batch) -> None:
        """Notes what later lines need of a batch that is not printed here."""
        self.sites.of(batch)

    def ending(self, losses: dict[str, int]) -> str:
        rows = ({"lost": cause, "count": count} for cause, count in losses.items())
        return "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in rows)

    def lines(self, batch: Batch) -> list[Piece]:
        """The pieces of each call's line."""
        fields: list[Piece] = [*_JSON.fields(list(_COLUMNS), batch.calls.select(_COLUMNS).columns)]
        pairs = batch.translations
        inner = pa.ExtensionArray.from_storage(ADDRESS, pairs["inner_address"].combine_chunks())
        names = ["outer", "inner", "inner_type"]
        pair = _JSON.fields([*names, "inner_address"], [*pairs.select(names).columns, inner])
        translations = calls.per_call(batch, ["{", *pair, "}"], ",")
        arguments = calls.by_group(batch, _describe)
        if (ids := self.sites.of(batch)).max(initial=-1) >= 0:
            places = Coded(scalars.quoted(texts(self.sites.places())), ids.clip(0))
            fields.append(places.between(',"site":').only(ids >= 0))
        fields += calls.places(batch, batch.calls, _place)
        fields += calls.injected(batch, ',"injected":"', '"')
        return ["{", *fields, arguments, ',"translations":[', translations, "]}\n"]


def _place(process: Process) -> str:
    return f',"rank":{json.dumps(process.rank)},"host":{scalars.quote(process.host)}'


def _describe(group: Group) -> list[Plain]:
    pieces = [',"args":{', *_JSON.fields(*calls.arguments(group, calls.INPUT, calls.OUTPUT)), "}"]
    if (kernels := calls.kernel_names(group)) is not None:
        pieces.append(kernels.map(scalars.quoted).between(',"kernel_name":'))
    return pieces
