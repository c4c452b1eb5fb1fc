"""The tables that SQL sees. Each scan of one is a fresh pass over the trace."""

import itertools
from collections.abc import Callable, Iterator
from functools import cached_property

import pyarrow as pa

from urtrace.analysis import sites
from urtrace.analysis.batch import Batch, batches
from urtrace.analysis.commands import Commands
from urtrace.analysis.finding import Finding
from urtrace.analysis.findings import check
from urtrace.analysis.places import Places
from urtrace.analysis.row_tables import table_of
from urtrace.analysis.stored import content_table
from urtrace.export.files import tables as exported
from urtrace.export.files.selection import Selected, Selection
from urtrace.read.arrow import positions
from urtrace.read.source import Source

Tables = Iterator[pa.Table]
_ARGUMENTS = ["id", "process", "api", "function", "start_ns", "kernel_name", "args"]


class Passes:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.losses: dict[str, int] = {}  # as far as any pass has come

    def batches(self, handles: bool) -> Iterator[Batch]:
        for batch in batches(self.source, handles=handles):
            self.losses |= batch.losses
            yield batch

    def exported(self, name: str) -> Tables:
        selected = Selected(self.source, Selection())
        for _, table in exported.tables(selected, [name]):
            self.losses |= selected.losses
            yield table


def _calls(passes: Passes) -> Tables:
    found = sites.Sites()
    for batch in passes.batches(handles=False):
        yield batch.calls.append_column("site", positions(found.of(batch)))


def _commands(passes: Passes) -> Tables:
    return map(Commands().add, passes.batches(handles=True))


def _losses(passes: Passes) -> Tables:
    for _ in passes.batches(handles=False):
        pass
    yield exported.loss_table(passes.losses)


READERS: dict[str, Callable[[Passes], Tables]] = {
    "calls": _calls,
    "arguments": lambda p: (table.select(_ARGUMENTS) for table in p.exported("calls")),
    "commands": _commands,
    "handles": lambda p: p.exported("handles"),
    "translations": lambda p: p.exported("translations"),
    "ranges": lambda p: p.exported("ranges"),
    "memory": lambda p: p.exported("memory"),
    "processes": lambda p: iter([exported.process_table(p.source.processes)]),
    "losses": _losses,
    "contents": lambda p: iter([content_table(p.batches(handles=False))]),
    "sites": lambda p: iter([sites.call_sites(p.source)[1]]),
    "findings": lambda p: iter([table_of(Finding, check(p.source).findings)]),
}


class Streamed:
    """A table, by Arrow's stream interface."""

    def __init__(self, passes: Passes, name: str, stop: Callable[[BaseException], None]) -> None:
        """`stop` is told what ended a scan, since DuckDB passes on only its text."""
        self._passes, self._name, self._stop = passes, name, stop

    @cached_property
    def _schema(self) -> pa.Schema:
        [nothing] = self._passes.source.split([[]])
        return next(self._read(Passes(nothing))).schema

    def __arrow_c_schema__(self) -> object:
        return self._schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return pa.RecordBatchReader.from_batches(self._schema, self._scan()).__arrow_c_stream__()

    def _scan(self) -> Iterator[pa.RecordBatch]:
        try:
            tables = (table.cast(self._schema) for table in self._read(self._passes) if len(table))
            yield from itertools.chain.from_iterable(table.to_batches() for table in tables)
        except Exception as error:
            self._stop(error)
            raise

    def _read(self, passes: Passes) -> Tables:
        return map(Places(passes.source.processes).beside, READERS[self._name](passes))
