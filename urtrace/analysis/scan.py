"""A batch as the analyses of objects and the rules see it. Rows are those of its frame."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from urtrace.analysis import roles
from urtrace.analysis.allocations import Allocations
from urtrace.analysis.batch import Batch
from urtrace.analysis.command_marks import NO_WORK, Marks, call_keys, command_marks
from urtrace.analysis.handles import HARMLESS_LOSSES
from urtrace.analysis.ledger import Bookkeeper, Ledger
from urtrace.analysis.parameters import Parameters
from urtrace.analysis.sites import Sites
from urtrace.read.arrays import NONE, Array
from urtrace.read.keys import KeyIndex
from urtrace.read.signatures import MARKS_API, Signature


class Call(NamedTuple):
    time_ns: int
    id: int
    process: int
    function: str
    site: str | None

    def __str__(self) -> str:
        return f"{self.function} (call {self.id}{f', {self.site}' if self.site else ''})"


class _History:
    """What one batch leaves for the next."""

    def __init__(self) -> None:
        self.bookkeeper = Bookkeeper()
        self.sites = Sites()
        self.unknown: set[int] = set()  # processes that called a function with no spec
        self.captures = False  # whether any queue has begun to
        self.calls_back = False  # whether any runtime has
        self._places: list[str] = []

    def place(self, site: int) -> str:
        if site >= len(self._places):
            self._places = self.sites.places()
        return self._places[site]


class Scan:
    def __init__(self, batch: Batch, history: _History) -> None:
        self.batch, self.frame, self.objects = batch, batch.frame, batch.objects
        self.mentions, self.found = self.objects.mentions, self.objects.found
        self.table, self.types = self.objects.handles.table, self.objects.types
        self.ids: Array = self.table["id"]
        self._history, self._kept = history, self.objects.handles.kept
        self.site: Array = np.full(len(self.frame), NONE, np.int32)
        if (sites := history.sites.of(batch)).max(initial=NONE) != NONE:
            self.site[~self.frame.hidden] = sites
        for _, rows in self.frame.groups(lambda signature: signature.raw):
            history.unknown.update(np.unique(self.frame.process[rows]).tolist())
        self.callback = self.having(lambda signature: signature.function.role == "callback")
        history.captures |= bool(self.frame.groups(roles.begins_capture))
        nest = batch.nest
        direct = nest.caller < 0
        history.calls_back |= bool(self.callback.any())
        if history.calls_back:
            signatures = self.frame.signatures
            callbacks = np.array([s.function.role == "callback" for s in signatures], bool)
            direct |= callbacks.take(nest.caller_signature)
        # The application's own calls, and not those that one layer made to the next.
        self.own: Array = (direct | (nest.parent < 0)) & ~self.frame.hidden & ~self.callback
        self.ledger: Ledger = history.bookkeeper.advance(
            self.objects, self.align, direct, self.site
        )
        self.explained = np.zeros(len(self.frame), bool)  # failures that a rule has reported
        self.uses: list[tuple[Array, Array]] = []  # handles and times that rules found by pointer

    def align(self, column: Array, blank: int) -> Array:
        """From a value for each handle of the batch before to one for each handle here."""
        aligned, kept = np.empty(len(self.ids), column.dtype), len(self._kept)
        column.take(self._kept, out=aligned[:kept], mode="clip")
        aligned[kept:] = blank
        return aligned

    def positions(self, ids: Array) -> Array:
        """Where these handles are in the table, or NONE."""
        return self._ids.find(ids)

    @cached_property
    def _ids(self) -> KeyIndex:
        return KeyIndex(self.ids)

    @cached_property
    def doubts(self) -> list[str | None]:
        """For each process, why its reference counts so far cannot be trusted."""
        lost = ", ".join(sorted(self.batch.losses.keys() - HARMLESS_LOSSES))
        doubts: list[str | None] = []
        for number in range(len(self.batch.processes)):
            if lost:
                doubts.append(f"the trace is incomplete ({lost})")
            elif not self.unfiltered[number]:
                doubts.append("--filter left calls out")
            elif number in self._history.unknown:
                doubts.append("functions with no spec were called")
            else:
                doubts.append(None)
        return doubts

    @cached_property
    def sure(self) -> Array:
        """For each process, whether every call up to here is in the trace."""
        return np.array([not doubt for doubt in self.doubts], bool)

    @cached_property
    def unfiltered(self) -> Array:
        """For each process, whether calls that follow each other here did so in the program."""
        return np.array([not p.options.get("URTRACE_FILTER") for p in self.batch.processes], bool)

    @cached_property
    def unfiltered_rows(self) -> Array:
        everywhere = self.unfiltered.all()
        return np.ones(len(self.frame), bool) if everywhere else self.unfiltered[self.frame.process]

    @cached_property
    def ended(self) -> Array:
        """For each process, whether it was recorded up to a normal exit."""
        processes = self.batch.processes
        return np.array([bool(p.exited) and "excerpt" not in p.notes for p in processes], bool)

    @cached_property
    def captured(self) -> Array:
        """A mask over the rows: enqueue calls that only added to a graph."""
        frame = self.frame
        if not self._history.captures:
            return np.zeros(len(frame), bool)
        marks = Marks.join(command_marks(frame))
        keys = call_keys(frame.process, *frame.in_lanes()).view(np.int64)
        return np.isin(keys, marks.key[marks.outcome == NO_WORK])

    @cached_property
    def launches(self) -> Array:
        """The application's calls that gave a kernel to a device."""
        rows = self.rows(roles.launches)
        return np.array(rows[~self.captured[rows]])

    def having(self, role: roles.Role) -> Array:
        """A mask over the rows."""
        mask = np.zeros(len(self.frame), bool)
        for _, rows in self.frame.groups(role):
            mask[rows] = True
        return mask

    @cached_property
    def _succeeded(self) -> Array:
        return np.array(self.own & ~self.frame.failed)

    def rows(self, role: roles.Role) -> Array:
        """The application's calls that have this role, and did not fail."""
        parts = [np.empty(0, np.int64), *(read.rows for read in self.groups(role))]
        return np.sort(np.concatenate(parts), kind="stable")

    def groups(self, role: roles.Role, among: Array | None = None) -> Iterator[Parameters]:
        """The calls that have this role, by function. By default, those of `rows`."""
        for signature, every in self.frame.groups(role):
            chosen = (self._succeeded if among is None else among).take(every)
            if chosen.any() and signature.api != MARKS_API:
                yield Parameters(self.frame, signature, every if chosen.all() else every[chosen])

    def handle_of(self, kind: str, rows: Array, output: bool = False) -> Array:
        """The first handle of this kind that each of these calls takes or gives, or NONE."""
        mentions = self.mentions
        by_row, wanted = np.full(len(self.frame), NONE), self.types.of_kinds(kind)
        called = np.flatnonzero(np.bincount(self.frame.signature.take(rows))).tolist()
        for run in reversed(self.objects.runs):  # so that the first one stays
            if run.signature in called and wanted[run.type] and run.output == output:
                by_row[mentions.row[run.span][::-1]] = self.found[run.span][::-1]
        found: Array = by_row.take(rows)
        return found

    @cached_property
    def allocations(self) -> Allocations:
        return Allocations(self.objects, self.ledger.bytes)

    def of_kinds(self, *kinds: str) -> Array:
        """A mask over the handles."""
        found: Array = self.types.of_kinds(*kinds).take(self.table["type"])
        return found

    def kind(self, handle: int) -> str:
        return self.types.kinds[int(self.types.kind_of[self.table["type"][handle]])]

    def name(self, handle: int) -> str:
        return f"{self.kind(handle)}#{self.table['number'][handle]}"

    def names(self, handles: Array) -> pa.Array:
        return self.objects.names(handles).dictionary_decode()

    def signature(self, row: int) -> Signature:
        return self.frame.signatures[int(self.frame.signature[row])]

    def call(self, row: int) -> Call:
        time, number, process = self.frame.start[row], self.frame.id[row], self.frame.process[row]
        site = self._place(self.site[row])
        return Call(int(time), int(number), int(process), self.signature(row).name, site)

    def creation(self, handle: int) -> Call | None:
        ledger, table = self.ledger, self.table
        if (call := int(table["created_by"][handle])) < 0:
            return None
        time, function = table["birth"][handle] - ledger.duration[handle], ledger.maker[handle]
        name, site = self.frame.signatures[int(function)].name, self._place(ledger.site[handle])
        return Call(int(time), call, int(table["process"][handle]), name, site)

    def _place(self, site: int) -> str | None:
        return self._history.place(int(site)) if site >= 0 else None


def scans(batches: Iterable[Batch]) -> Iterator[Scan]:
    return map(Scan, batches, repeat(_History()))  # which holds on to no batch
