"""Which line made each call, in a trace recorded with --stacks."""

import os
from collections import defaultdict

import numpy as np
import pyarrow as pa

from urtrace.analysis.batch import Batch, batches
from urtrace.analysis.calls import Column
from urtrace.analysis.symbols import Symbol, symbolise
from urtrace.read.arrays import NONE, Array, firsts, lasts, lookup, stable_order
from urtrace.read.arrow import arrow, numbers
from urtrace.read.frame import Frame
from urtrace.read.signatures import MARKS_API
from urtrace.read.site_files import Site, read_sites
from urtrace.read.source import Source

MARK = "urtrace_site"
SCHEMA = pa.schema(
    {
        "id": pa.int32(),
        "place": pa.string(),
        "library": pa.string(),
        "offset": pa.uint64(),
        "function": pa.string(),
        "file": pa.string(),
        "line": pa.int32(),
        "python_file": pa.string(),
        "python_line": pa.int32(),
        "python_function": pa.string(),
    }
)
NULLABLE = ("line", "python_line")


class Sites:
    """Numbers the sites in the order of their first call. Give it every batch, in order."""

    def __init__(self) -> None:
        self._described: dict[int, Site] = {}  # by key
        self._read_up_to: dict[str, int] = {}
        self._ids: dict[Site, int] = {}
        self._symbols: dict[tuple[str, str, int], Symbol] = {}
        self._latest = np.zeros(0, np.uint64)  # each lane's key
        self._running: dict[int, int] = {}  # the keys of calls that may come again, by serial

    def __len__(self) -> int:
        return len(self._ids)

    def of(self, batch: Batch) -> Array:
        """The site of each row of `batch.calls`, or NONE."""
        frame = batch.frame
        keys = self._keys(frame)
        if keys is None:
            return np.full(len(frame) - np.count_nonzero(frame.hidden), NONE, np.int32)
        encoded = arrow(keys[~frame.hidden]).dictionary_encode()
        distinct = numbers(encoded.dictionary).tolist()
        if any(key and key not in self._described for key in distinct):
            self._read_descriptions(batch)
        sites = map(self._described.get, distinct)
        ids = [self._ids.setdefault(site, len(self._ids)) if site else NONE for site in sites]
        return lookup(np.array(ids, np.int32), numbers(encoded.indices)).astype(np.int32)

    def beside_columns(self, batch: Batch) -> dict[str, Column]:
        ids = self.of(batch)
        return batch.columns | {"site": Column(ids, ids < 0, None)}

    def table(self) -> pa.Table:
        """A row for each site so far."""
        rows = [_row(id_, site, symbol) for id_, (site, symbol) in enumerate(self._symbolised())]
        return pa.Table.from_pylist(rows, SCHEMA)

    def places(self) -> list[str]:
        """The `place` column alone, which needs no symbols for a site that has a Python line."""
        return [_place(*pair) for pair in self._symbolised(python_too=False)]

    def _keys(self, frame: Frame) -> Array | None:
        """A call has the key of the latest mark in its lane."""
        groups = frame.groups(lambda s: (s.api, s.name, s.inputs.size) == (MARKS_API, MARK, 8))
        if not len(frame) or not (groups or len(self._latest)):
            return None
        keys, is_mark = np.zeros(len(frame), np.uint64), np.zeros(len(frame), bool)
        for _, rows in groups:
            keys[rows], is_mark[rows] = frame.heap.read(frame.inputs(rows), "u8"), True
        self._latest = np.pad(self._latest, (0, max(0, frame.lane.max() + 1 - len(self._latest))))
        order = frame.again + stable_order(frame.lane[frame.again :])
        lanes, is_mark, ordered = frame.lane[order], is_mark[order], keys[order]
        carried = firsts(lanes) & ~is_mark
        ordered[carried] = self._latest[lanes[carried]]
        ordered = ordered[np.maximum.accumulate(np.arange(len(order)) * (is_mark | carried))]
        keys[order] = ordered
        self._latest[lanes[lasts(lanes)]] = ordered[lasts(lanes)]
        for row in range(frame.again):
            keys[row] = self._running.pop(int(frame.serial[row]), 0)
        for row, *_ in frame.unreturned:
            self._running[int(frame.serial[row])] = int(keys[row])
        return keys

    def _read_descriptions(self, batch: Batch) -> None:
        for number in np.unique(batch.frame.process).tolist():
            name = batch.processes[number].name
            files = batch.frame.source.files
            for key, site, end in read_sites(files, name, self._read_up_to.get(name, 0)):
                self._described[key], self._read_up_to[name] = site, end

    def _symbolised(self, *, python_too: bool = True) -> list[tuple[Site, Symbol]]:
        wanted: defaultdict[tuple[str, str], set[int]] = defaultdict(set)
        for site in self._ids:
            if site[:3] not in self._symbols and (python_too or not site.python_file):
                wanted[site.library, site.build].add(site.offset)
        for (library, build), distinct in wanted.items():
            offsets = sorted(distinct)
            for offset, symbol in zip(offsets, symbolise(library, build, offsets), strict=True):
                self._symbols[library, build, offset] = symbol
        return [(site, self._symbols.get(site[:3], Symbol())) for site in self._ids]


def has_sites(source: Source) -> bool:
    return bool(source.files.names("sites"))


def call_sites(source: Source) -> tuple[Array, pa.Table]:
    """The site of every call, by the call's id, and the table of the sites."""
    sites = Sites()
    ids = np.concatenate([sites.of(batch) for batch in batches(source, handles=False)])
    return ids, sites.table()


def _place(site: Site, symbol: Symbol) -> str:
    if site.python_file:
        return f"{os.path.basename(site.python_file)}:{site.python_line}"
    if symbol.file:
        return f"{os.path.basename(symbol.file)}:{symbol.line}"
    return (
        f"{os.path.basename(site.library)}+{site.offset:#x}" if site.library else "generated code"
    )


def _row(id_: int, site: Site, symbol: Symbol) -> dict[str, object]:
    row: dict[str, object] = {"id": id_, "place": _place(site, symbol), "offset": site.offset}
    for name in ("library", "python_file", "python_function"):
        row[name] = getattr(site, name) or None
    row["python_line"] = site.python_line if site.python_line > 0 else None
    return row | symbol._asdict()
