"""A trace as slices and counters on tracks, which is what Perfetto and Chrome's format hold."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from urtrace.analysis.ahead import read_ahead
from urtrace.analysis.arguments import KERNEL_NAME
from urtrace.analysis.command_groups import Keys
from urtrace.export import calls
from urtrace.export.columns import (
    Coded,
    Integers,
    as_is,
    coded,
    constant,
    data_of,
    flat,
    numbers,
    present,
)
from urtrace.export.files.counters import Counters, Samples
from urtrace.export.files.selection import Part, Selected, ends
from urtrace.export.files.tracks import Track, Tracks
from urtrace.export.pieces import Piece
from urtrace.export.rows import join_in_blocks
from urtrace.read.arrays import NEVER, NONE


class Arguments(NamedTuple):
    rows: Integers
    names: list[str]
    columns: list[pa.Array]


class Slices(NamedTuple):
    """On any one track they are in order of start, and nest or are apart."""

    track: Integers
    start: Integers
    end: Integers  # NEVER if it has not ended
    name: Coded
    category: Coded
    facts: dict[str, Coded]  # the names have a space, so that no parameter has one of them
    arguments: list[Arguments]
    flow: Integers  # a command's id, or NONE
    flow_ends: bool = False


Block: TypeAlias = bytes | pa.Buffer
Step: TypeAlias = tuple[Slices | Samples, list[tuple[int, Track]]]  # with its new tracks
Encoder = Callable[[Iterable[Step], Tracks], Iterator[Block]]


class Events:
    """Times count from the start of the trace."""

    def __init__(self, selected: Selected) -> None:
        self.tracks = Tracks(selected.source.processes, selected.whole)
        self._selected, self._counters = selected, Counters(selected, self.tracks)
        self._threads, self._queues = Keys("process", "tid"), Keys(*Counters.QUEUE)

    def of(self, part: Part) -> Iterator[Slices | Samples]:
        if len(part.calls):
            yield self._calls(part)
        if present(part.commands["start_ns"]).any():
            yield self._commands(part)
        if len(part.ranges):
            yield self._ranges(part.ranges)
        for samples in self._counters.samples(part):
            yield samples._replace(time=self._since(samples.time))

    def losses(self) -> Iterator[Slices]:
        if self._selected.losses:
            yield self._losses(self._selected.losses)

    def _calls(self, part: Part) -> Slices:
        table = part.calls
        pairs = coded(numbers(table["process"]).astype(np.int64) << 32 | numbers(table["tid"]))
        tracks = [self.tracks.thread(*divmod(pair, 1 << 32)) for pair in pairs.values.to_pylist()]
        facts = {
            "call id": as_is(flat(table["id"])),
            "call result": coded(table["result"]),
            "call failed": constant(True, len(table), pa.bool_()).only(numbers(table["failed"])),
            "call state": calls.fate(part.batch, table),
            "call site": part.sites,
            "inner handles": part.translations(),
        }
        times = self._since(numbers(table["start_ns"])), self._since(ends(table, NEVER))
        names = coded(table["function"]), coded(table["api"])
        track = np.array(tracks)[pairs.codes]
        return Slices(track, *times, *names, facts, list(_arguments(part)), part.submitted)

    def _commands(self, part: Part) -> Slices:
        timed = np.flatnonzero(present(part.commands["start_ns"]))
        timed = timed[np.argsort(numbers(part.commands["start_ns"])[timed], kind="stable")]
        table, rows = part.commands.take(timed), np.arange(len(timed))
        start, end = (self._since(numbers(table[c])) for c in ("start_ns", "end_ns"))
        labels, queues = self._queues.of(table, rows), list(self._queues.labels)
        track = self.tracks.spread(labels, lambda n: Counters.queue_title(*queues[n]), start, end)
        waited = numbers(table["start_ns"]) - numbers(table["queued_ns"])
        facts = {"call id": as_is(flat(table["call"])), "waited ns": as_is(pa.array(waited))}
        shown = ["bytes", "direction", "global_size", "local_size", "waits_for"]
        shown = [name for name in shown if table[name].null_count < len(table)]
        arguments = [Arguments(rows, shown, [flat(table[name]) for name in shown])]
        flow = np.where(part.linked[timed], numbers(table["id"]), NONE)
        names = coded(table["name"]), coded(table["kind"])
        return Slices(track, start, end, *names, facts, arguments, flow, flow_ends=True)

    def _ranges(self, table: pa.Table) -> Slices:
        start, end = self._since(numbers(table["start_ns"])), self._since(ends(table, NEVER))
        labels, threads = self._threads.of(table, np.arange(len(table))), list(self._threads.labels)
        track = self.tracks.spread(
            labels, lambda n: (threads[n][0], f"ranges of thread {threads[n][1]}"), start, end
        )
        names = coded(table["name"]), constant("range", len(table))
        return Slices(track, start, end, *names, {}, [], np.full(len(table), NONE))

    def _losses(self, losses: dict[str, int]) -> Slices:
        """Bars across the whole timeline, so that nobody misses them."""
        rows, track = len(losses), self.tracks.losses("urtrace: this trace is incomplete")
        start = np.full(rows, self._selected.selection.start_ns or 0)
        name = as_is(pa.array([f"lost: {cause}: {count}" for cause, count in losses.items()]))
        facts = {"loss count": as_is(pa.array(losses.values()))}
        names, none = (name, constant("loss", rows)), np.full(rows, NONE)
        return Slices(np.full(rows, track), start, np.full(rows, NEVER), *names, facts, [], none)

    def _since(self, times: Integers) -> Integers:
        return np.where(times == NEVER, NEVER, np.maximum(times - self._selected.origin, 0))


def timeline(selected: Selected, encode: Encoder) -> Iterator[Block]:
    """The bytes of each share's events, and then of the whole trace's losses."""
    yield from read_ahead(selected.by_shares(partial(_of_share, encode)))
    events = Events(selected)
    yield from encode(_steps(events.losses(), events.tracks), events.tracks)


def blocks(pieces: Sequence[Piece], rows: int) -> Iterator[Block]:
    return (pa.py_buffer(data_of(block)) for block in join_in_blocks(pieces, rows))


def _of_share(encode: Encoder, share: Selected) -> Iterator[Block]:
    events = Events(share)
    # A whole part at a time, or its few commands would be all that is made ahead of its calls.
    steps = (list(_steps(events.of(part), events.tracks)) for part in share.parts())
    return encode(chain.from_iterable(read_ahead(steps)), events.tracks)


def _steps(events: Iterable[Slices | Samples], tracks: Tracks) -> Iterator[Step]:
    return ((item, tracks.new()) for item in events)


def _arguments(part: Part) -> Iterator[Arguments]:
    for group in part.groups():
        names, columns = calls.arguments(group, calls.INPUT, calls.OUTPUT)
        if calls.names_kernels(group):
            names, columns = [*names, "kernel name"], [*columns, flat(group.args[KERNEL_NAME])]
        yield Arguments(group.rows, names, columns)
