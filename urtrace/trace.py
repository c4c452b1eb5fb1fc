"""A trace as pandas tables. docs/tables.md describes every column."""

import difflib
import os
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
import pyarrow as pa

from urtrace.analysis import job_frames, pandas_tables, ranges, room, sites
from urtrace.analysis.arguments import headings
from urtrace.analysis.batch import LARGE_SIZE, Batch, batches
from urtrace.analysis.calls import Column
from urtrace.analysis.command_calls import LISTS
from urtrace.analysis.commands import NULLABLE, command_table
from urtrace.analysis.frames import Analyses
from urtrace.analysis.handles import ObjectTables
from urtrace.analysis.pandas_values import to_frame
from urtrace.analysis.parts import Scheduler
from urtrace.analysis.searches import kinds_in
from urtrace.analysis.stored import content_table
from urtrace.analysis.tracking import DEVICE_WORK, EVERYTHING, LIFETIMES, Tracking
from urtrace.analysis.window import columns_between
from urtrace.errors import UrtraceError
from urtrace.read.arrays import ALWAYS, NEVER
from urtrace.read.chunks import RECORD
from urtrace.read.scope import narrow
from urtrace.read.signatures import Signature
from urtrace.read.source import Source
from urtrace.spec import APIS, catalog, overlay

if TYPE_CHECKING:
    from opentelemetry.sdk.trace.export import SpanExporter

    from urtrace.dashboards.plots import Plots

KEPT_CALLS = LARGE_SIZE  # the batches of a trace up to this size stay in memory between tables
CALL_BYTES = 64  # of a row of `calls`


class Trace(Analyses):
    """The calls that a trace held when it was opened. Each table is loaded on first use."""

    def __init__(self, path: str | os.PathLike[str] | Source) -> None:
        super().__init__(path if isinstance(path, Source) else Source(path))
        self._most_calls = sum(
            min(chunk.count, len(chunk.live.records) if chunk.live else chunk.stored // RECORD)
            for chunk in self.source.chunks.values()
        )
        self._kept: list[Batch] = []
        self._losses: dict[str, int] | None = None
        self._args: dict[tuple[str, str | None], pd.DataFrame] = {}

    def __repr__(self) -> str:
        return f"urtrace.open({str(self.path)!r})"

    def _repr_html_(self) -> str:
        from urtrace.dashboards.report import cell

        return cell(self.plot.index)

    @cached_property
    def plot(self) -> "Plots":
        """The viewer's figures: `plot.timeline()` and its siblings."""
        from urtrace.dashboards.plots import Plots

        return Plots(self.source)

    @property
    def path(self) -> Path:
        return self.source.path

    @cached_property
    def calls(self) -> pd.DataFrame:
        """One row for each call, in order of start. `id` is also the index."""
        room.need(self._most_calls * CALL_BYTES)
        columns: Iterator[dict[str, Column]]
        read = self._read(handles=False)
        columns = (batch.columns for batch in read)
        if sites.has_sites(self.source):
            columns = map(sites.Sites().beside_columns, read)
        return self._placed(pandas_tables.call_frame(columns, self._most_calls))

    def calls_between(
        self, start_ns: int | None = None, end_ns: int | None = None, *functions: str
    ) -> pd.DataFrame:
        """The calls that start from one time until another. The rest of the trace is not read."""
        for function in functions:
            self._signature(function, None)
        start, end = ALWAYS if start_ns is None else start_ns, NEVER if end_ns is None else end_ns
        parts = list(room.watched(columns_between(self.source, int(start), int(end), functions)))
        count = sum(len(part["id"].values) for part in parts)
        return self._placed(pandas_tables.call_frame(parts, count))

    def select(
        self,
        *,
        rank: int | Iterable[int] | None = None,
        pid: int | Iterable[int] | None = None,
        host: str | Iterable[str] | None = None,
    ) -> "Trace":
        """The trace as if it held only those processes. The others are not read."""
        return Trace(narrow(self.source, rank=rank, pid=pid, host=host))

    def sql(self, query: str, *parameters: object) -> pd.DataFrame:
        """The result of DuckDB's SQL over the tables, with a parameter for each `?`."""
        from urtrace.export.sql import frames

        return frames.result_of(self.source, query, parameters)

    def per_rank(
        self, function: Callable[["Trace"], pd.DataFrame], scheduler: Scheduler = None
    ) -> pd.DataFrame:
        """The tables that a function gives for each rank's own trace, one below the other."""
        return job_frames.per_rank(self.source, partial(_on_trace, function), scheduler)

    @cached_property
    def sites(self) -> pd.DataFrame:
        """One row for each place that made calls. Empty unless recorded with --stacks."""
        ids, table = sites.call_sites(self.source)
        counts = np.bincount(ids[ids >= 0], minlength=len(table))
        return to_frame(table, sites.NULLABLE).assign(calls=counts)

    def args(self, function: str, api: str | None = None) -> pd.DataFrame:
        """One row for each call of a function: `id`, then its parameters."""
        if (function, api) not in self._args:
            signature = self._signature(function, api)
            same = [s for s in self.source.catalog.signatures if s.name == function]
            tracking = Tracking(set().union(*map(kinds_in, same)), functions=same.__contains__)
            read = self._batches(tracking=tracking) if same else []
            tables = [table for batch in read for table in batch.args(function, api)]
            if tables:
                frame = pandas_tables.argument_frame(tables)
            else:
                names = [heading.name for heading in headings(signature)]
                frame = pd.DataFrame(columns=names).astype({"id": np.int64})
            self._args[function, api] = frame
        return self._args[function, api]

    @cached_property
    def commands(self) -> pd.DataFrame:
        """One row for each piece of device work, with its times on the host's clock."""
        table = self._command_table
        frame = to_frame(table.drop_columns(LISTS), NULLABLE)
        # Left in Arrow: a Python list for each row would take longer than all the reading.
        lists = {name: pd.arrays.ArrowExtensionArray(table[name]) for name in LISTS}
        return self._placed(frame.assign(**lists)[table.column_names])

    @cached_property
    def handles(self) -> pd.DataFrame:
        """One row for each lifetime of an object."""
        nullable = "created_by", "released_by", "bytes", "leaked"
        objects = vars(self).get("_objects") or ObjectTables(self._batches(tracking=LIFETIMES))
        return self._placed(to_frame(objects.handles(), nullable))

    @cached_property
    def translations(self) -> pd.DataFrame:
        """Which inner handle each outer handle stands for, and the call that shows it."""
        return to_frame(self._objects.translations(), ("call",))

    @cached_property
    def losses(self) -> pd.DataFrame:
        """What the trace lacks, by cause. Empty if it is complete."""
        if self._losses is None:
            for _ in self._batches(handles=False):
                pass
        losses = self._losses or {}
        causes, counts = pd.Series(list(losses), dtype=str), np.array([*losses.values()], np.int64)
        return pd.DataFrame({"cause": causes, "count": counts})

    @cached_property
    def processes(self) -> pd.DataFrame:
        """One row for each process image that made a call."""
        return pandas_tables.process_frame(self.source.processes)

    @cached_property
    def ranges(self) -> pd.DataFrame:
        """One row for each named span that the program marked."""
        marks = pa.concat_tables(batch.marks for batch in self._batches(handles=False))
        frame = to_frame(ranges.pair(marks), ("duration_ns",))
        frame.insert(2, "pid", self.processes["pid"].to_numpy()[frame["process"].to_numpy()])
        return self._placed(frame)

    @cached_property
    def contents(self) -> pd.DataFrame:
        """One row for each distinct source, IL, binary or build log."""
        return to_frame(content_table(self._batches(handles=False)), ("call",))

    def content(self, digest: str) -> bytes:
        """The bytes of the content with this hash."""
        return self.source.contents.read(digest)

    def export(self, exporter: "SpanExporter", **options: Any) -> int:
        """Give every span to an exporter of opentelemetry-sdk, and say how many there were."""
        from urtrace.export.otlp import model, sdk

        return sdk.export(self.source, exporter, model.Mapping(**options))

    @cached_property
    def _command_table(self) -> pa.Table:
        return command_table(self._batches(tracking=DEVICE_WORK))

    @cached_property
    def _objects(self) -> ObjectTables:
        return ObjectTables(self._batches(tracking=LIFETIMES._replace(translations=True)))

    def _batches(self, handles: bool = True, tracking: Tracking = EVERYTHING) -> Iterable[Batch]:
        return room.watched(self._read(handles, tracking))

    def _read(self, handles: bool, tracking: Tracking = EVERYTHING) -> Iterable[Batch]:
        if handles and not self._kept and self._most_calls <= KEPT_CALLS:
            self._kept = list(batches(self.source))
        for batch in self._kept or batches(
            self.source, size=LARGE_SIZE, handles=handles, tracking=tracking, ahead=True
        ):
            if batch.last:
                self._losses = batch.losses
            yield batch

    def _signature(self, function: str, api: str | None) -> Signature:
        apis: dict[str, str] = {}
        for signature in chain(self.source.catalog.signatures, _built_in_signatures(function)):
            apis[signature.name] = own = signature.spec.api
            if signature.name == function and api in (None, own, signature.api, f"{own}_adapter"):
                return signature
        if function in apis:
            raise UrtraceError(f"{function!r} is a function of {apis[function]!r}, not of {api!r}")
        nearest = difflib.get_close_matches(function, apis, 1)
        hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
        raise UrtraceError(f"no API has a function {function!r}{hint}")


def _on_trace(function: Callable[[Trace], pd.DataFrame], part: Source) -> pd.DataFrame:
    return function(Trace(part))


def _built_in_signatures(wanted: str) -> Iterator[Signature]:
    """Specs are slow to resolve, so the API that may have the function comes first."""

    def is_other(api: str) -> bool:
        return not wanted.startswith(tuple(overlay.load(api).library["prefixes"]))

    for api in sorted(APIS, key=is_other):
        for spec in (release.spec for release in reversed(catalog.releases(api))):
            yield from (Signature(api, function, spec) for function in spec.functions)
