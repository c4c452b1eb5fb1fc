"""The part of each batch that a time window and a filter keep."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple, TypeVar

import numpy as np
import pyarrow as pa

from urtrace.analysis.ahead import read_ahead
from urtrace.analysis.batch import LARGE_SIZE, Batch, Group, batches
from urtrace.analysis.commands import Commands
from urtrace.analysis.enclosing import OpenRanges
from urtrace.analysis.memory import Memory
from urtrace.analysis.parts import Scheduler, streams
from urtrace.analysis.places import is_job
from urtrace.analysis.scan import Scan, scans
from urtrace.analysis.sites import Sites
from urtrace.analysis.whole_numbers import numbered_parts
from urtrace.export import calls
from urtrace.export.columns import Coded, Integers, Mask, coded, numbers, present
from urtrace.export.log import origin_of
from urtrace.read.arrays import ALWAYS, NEVER, NONE
from urtrace.read.keys import index_in
from urtrace.read.source import Source
from urtrace.spec.work import is_command

Item = TypeVar("Item")


class Selection(NamedTuple):
    """Times count from the start of the trace, as in the log."""

    start_ns: int | None = None
    end_ns: int | None = None
    names: re.Pattern[str] | None = None


@dataclass
class Part:
    batch: Batch
    rows: Integers  # of batch.calls
    calls: pa.Table
    sites: Coded
    submitted: Integers  # for each of `calls`, the command that it submits, or NONE
    commands: pa.Table
    linked: Mask  # which of `commands` are named by some part's `submitted`
    ranges: pa.Table
    every_command: pa.Table  # counters need what is outside the window too
    memory: pa.Table  # likewise
    last: bool

    def groups(self) -> Iterator[Group]:
        """As the batch's, with rows of `calls`."""
        if len(self.rows) == len(self.batch.calls):
            yield from self.batch.groups()
            return
        places = np.full(len(self.batch.calls), NONE)
        places[self.rows] = np.arange(len(self.rows))
        for function in coded(self.calls["function"]).values.to_pylist():
            for signature, rows, args in self.batch.groups(function):
                if len(kept := np.flatnonzero(places[rows] != NONE)):
                    yield Group(signature, places[rows[kept]], args.take(kept))

    def translations(self) -> Coded:
        return calls.translation_text(self.batch).take(self.rows)


class Whole(NamedTuple):
    """What an export of some processes must know about the rest. They are share `share` of
    `shares`, and the last share has none."""

    share: int
    shares: int
    origin: int
    is_job: bool
    many_hosts: bool
    taken: set[int]  # those of its pids and thread ids that an earlier share has too


class _Counts(NamedTuple):
    calls: int
    commands: int
    losses: dict[str, int]


class Selected:
    def __init__(
        self,
        source: Source,
        selection: Selection,
        advance: Callable[[int], object] = int,
        batch_size: int = LARGE_SIZE,
        scheduler: Scheduler = None,
        whole: Whole | None = None,
    ) -> None:
        """`advance` is told how many more calls have been read."""
        self.source, self.selection = source, selection
        self._advance, self._size, self._scheduler = advance, batch_size, scheduler
        processes = source.processes
        many_hosts = len({process.host for process in processes}) > 1
        self.whole = whole or Whole(
            0, 1, origin_of(processes), is_job(processes), many_hosts, set()
        )
        self.origin = self.whole.origin
        self.start = ALWAYS if selection.start_ns is None else self.origin + selection.start_ns
        self.end = NEVER if selection.end_ns is None else self.origin + selection.end_ns
        self.losses: dict[str, int] = {}
        self.calls = self.commands = 0
        self.rows: Counter[str] = Counter()  # written, by table
        # Commands that are yet to come: whose calls match the filter, and whose calls were kept.
        self._matched = self._linked = self._submitters = np.empty(0, np.int64)

    def by_shares(self, function: Callable[["Selected"], Iterable[Item]]) -> Iterator[Item]:
        """What a generator yields for each part of the trace in turn, here or on Dask."""
        parts = numbered_parts(self.source, self._scheduler, self._size)
        self.whole = self.whole._replace(share=len(parts), shares=len(parts) + 1)
        results = streams(partial(_counted, function), self._shares(parts), self._scheduler)
        for part, items in zip(parts, results, strict=True):
            for item in items:
                if isinstance(item, _Counts):
                    self.calls += item.calls
                    self.commands += item.commands
                    self.losses = dict(Counter(self.losses) + Counter(item.losses))
                else:
                    yield item
            if self._scheduler is not None:
                self._advance(sum(chunk.visible for chunk in part.chunks.values()))

    def _shares(self, parts: list[Source]) -> Iterator["Selected"]:
        advance, seen = self._advance if self._scheduler is None else int, set[int]()
        for share, part in enumerate(parts):
            own = {p.pid for p in part.processes} | {chunk.tid for chunk in part.chunks.values()}
            whole = self.whole._replace(share=share, taken=own & seen)
            yield Selected(part, self.selection, advance, self._size, whole=whole)
            seen |= own

    def parts(self, to_the_end: bool = False) -> Iterator[Part]:
        """It stops once all that began in the window has ended, unless `to_the_end`."""
        latest = NONE  # the last call that starts by the window's end
        commands, open_ranges, memory, sites = Commands(), OpenRanges(), Memory(), Sites()
        for scan in scans(read_ahead(batches(self.source, size=self._size))):
            batch = scan.batch
            matches = self._matches(batch.calls["function"])
            kept = matches & self._spans(batch.calls)
            rows, submitted = np.flatnonzero(kept), self._submitted(scan, matches, kept)
            every = commands.add(batch)
            work, linked = self._work(every)
            ranges = open_ranges.advance(batch).ranges
            ended, inside = present(ranges["duration_ns"]), self._spans(ranges)
            ranges, frame, last = (
                ranges.filter((ended | batch.last) & inside),
                batch.frame,
                batch.last,
            )
            if self.end != NEVER and not to_the_end:
                latest = frame.id[frame.start <= self.end].max(initial=latest)
                unfinished = (inside & ~ended).any() or (commands.waiting <= latest).any()
                last |= frame.horizon > self.end and not unfinished
            table = batch.calls if kept.all() else batch.calls.take(rows)
            ids = sites.of(batch)[rows] + 1
            places = Coded(pa.array([None, *sites.places()], pa.string()), ids)
            self.losses = batch.losses
            self.calls += len(rows)
            self.commands += len(work)
            yield Part(
                batch,
                rows,
                table,
                places,
                submitted[rows],
                work,
                linked,
                ranges,
                every,
                memory.add(scan),
                last,
            )
            self._advance(len(batch.calls))
            if last:
                return

    def overlaps(self, start: Integers, end: Integers) -> Mask:
        return (start <= self.end) & (end >= self.start)

    def description(self) -> dict[str, str | int | None]:
        start, end, names = self.selection
        return {
            "command": " ".join(self.source.command),
            "origin_ns": self.origin,
            "window_start_ns": start,
            "window_end_ns": end,
            "filter": names and names.pattern,
        }

    def _spans(self, table: pa.Table) -> Mask:
        return self.overlaps(numbers(table["start_ns"]), ends(table, NEVER))

    def _matches(self, column: pa.ChunkedArray) -> Mask:
        if not (pattern := self.selection.names):
            return np.ones(len(column), bool)
        names = coded(column)
        found = [bool(pattern.fullmatch(name or "")) for name in names.values.to_pylist()]
        return np.array(found, bool)[names.codes]

    def _submitted(self, scan: Scan, matches: Mask, kept: Mask) -> Integers:
        """A command's id is its outermost call's. The outermost call that is kept leads to it."""
        submits = scan.having(lambda s: is_command(s.function, s.spec)) & ~scan.frame.failed
        rows, table = np.flatnonzero(submits[~scan.frame.hidden]), scan.batch.calls
        submitted = np.full(len(table), NONE)
        if not len(rows):
            return submitted
        ids, parent = numbers(table["id"])[rows], numbers(table["parent"], NONE)[rows]
        inner = index_in(np.r_[self._submitters, ids], parent) != NONE
        command, self._submitters = np.where(inner, parent, ids), ids
        if self.selection.names:
            self._matched = np.r_[self._matched, command[matches[rows]]]
        linked = np.r_[self._linked, ids[kept[rows] & ~inner]]
        leads = kept[rows] & ~(inner & np.isin(command, linked))
        self._linked = np.r_[self._linked, command[leads]]
        submitted[rows[leads]] = command[leads]
        return submitted

    def _work(self, commands: pa.Table) -> tuple[pa.Table, Mask]:
        ids, queued = numbers(commands["id"]), numbers(commands["queued_ns"])
        timed = present(commands["start_ns"])
        start, end = (np.where(timed, numbers(commands[c]), queued) for c in ("start_ns", "end_ns"))
        kept = self._matches(commands["name"]) | np.isin(ids, self._matched)
        kept &= self.overlaps(start, end)
        linked = np.isin(ids, self._linked)
        self._matched = self._matched[~np.isin(self._matched, ids)]
        self._linked = self._linked[~np.isin(self._linked, ids)]
        return (commands, linked) if kept.all() else (commands.filter(kept), linked[kept])


def _counted(
    function: Callable[[Selected], Iterable[Item]], share: Selected
) -> Iterator[Item | _Counts]:
    yield from function(share)
    yield _Counts(share.calls, share.commands, share.losses)


def ends(table: pa.Table, unfinished: int) -> Integers:
    end = numbers(table["start_ns"]) + numbers(table["duration_ns"])
    duration = table["duration_ns"]
    return np.where(present(duration), end, unfinished) if duration.null_count else end
