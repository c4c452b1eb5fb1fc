"""A trace as batches of calls in time order. Every table and every output is built on this."""

import os
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from urtrace.analysis import ranges
from urtrace.analysis.ahead import read_ahead
from urtrace.analysis.arguments import argument_table
from urtrace.analysis.callbacks import Registrations
from urtrace.analysis.calls import CallColumns, Column, Results, to_arrow
from urtrace.analysis.injected import Injected
from urtrace.analysis.mentions import Mentions, Run
from urtrace.analysis.nesting import Nest, Nesting
from urtrace.analysis.objects import FrameObjects, Objects, handle_names
from urtrace.analysis.tracking import EVERYTHING, Tracking
from urtrace.read.arrays import Array, distinct
from urtrace.read.arrow import arrow, texts
from urtrace.read.chunks import Chunk
from urtrace.read.contents import Contents
from urtrace.read.frame import Frame
from urtrace.read.losses import count_losses
from urtrace.read.process import Process
from urtrace.read.signatures import Signature
from urtrace.read.source import Source, all_ended
from urtrace.read.stream import POLL_SECONDS, Stream

SIZE = 1 << 17
LARGE_SIZE = 2 * SIZE  # faster, for a pass that can spare the memory
MAX_SIZE = 1 << 20


class Group(NamedTuple):
    signature: Signature
    rows: Array  # of Batch.calls
    args: pa.Table


@dataclass(eq=False)
class Batch:
    frame: Frame
    find_nest: Callable[[], Nest]
    registered_by: Array | None
    injected: Array
    call_columns: CallColumns
    processes: list[Process]
    losses: dict[str, int]  # so far
    contents: Contents
    command: list[str]
    tracked: FrameObjects | None = None

    @property
    def last(self) -> bool:
        return self.frame.last

    @property
    def nest(self) -> Nest:
        return self.find_nest()

    @property
    def objects(self) -> FrameObjects:
        if not self.tracked:
            raise ValueError("these batches were read with handles=False")
        return self.tracked

    @cached_property
    def columns(self) -> dict[str, Column]:
        return self.call_columns.of(
            self.frame, self.nest, self.registered_by, self.injected, self.results, self.processes
        )

    @cached_property
    def calls(self) -> pa.Table:
        return to_arrow(self.columns)

    @property
    def count(self) -> int:
        """The length of `calls`, without making it."""
        return len(self.frame) - len(self._hidden_rows)

    @cached_property
    def results(self) -> Results:
        return self.call_columns.results(self.frame)

    @property
    def errors(self) -> Array:
        """The `failed` of `calls`, as a mask over the frame's rows."""
        return self.results[2]

    @cached_property
    def again(self) -> Array:
        """Which calls were in an earlier batch as running, and have now returned."""
        return np.flatnonzero(~self.frame.hidden) < self.frame.again

    @cached_property
    def marks(self) -> pa.Table:
        return ranges.marks(self.frame)

    def groups(
        self, function: str | None = None, api: str | None = None, among: Array | None = None
    ) -> Iterator[Group]:
        """The arguments of each signature that is called here. `among` masks the frame's rows."""
        wanted = self.frame.groups(lambda s: function in (None, s.name) and api in (None, s.api))
        for signature, every in wanted:
            # The frame knows `every` again, and has kept what was read for it.
            is_mixed = self.frame.hidden_by_signature[self.frame.signature[every[0]]]
            rows = every[~self.frame.hidden[every]] if is_mixed else every
            if len(rows := rows if among is None else rows[among[rows]]):
                table = argument_table(self.objects, signature, rows)
                yield Group(signature, self._shown(rows), table)

    @cached_property
    def every_group(self) -> list[Group]:
        return list(self.groups())

    def decoded(self) -> "Batch":
        """With its arguments decoded now, for a thread that reads ahead."""
        _ = self.every_group
        return self

    def args(self, function: str, api: str | None = None) -> list[pa.Table]:
        return [group.args for group in self.groups(function, api)]

    @cached_property
    def translations(self) -> pa.Table:
        """For each call, the handles that it mentions whose inner handles are known."""
        rows, at, handles = self.translated
        return handles.take(arrow(at)).add_column(0, "row", arrow(rows))

    @cached_property
    def translated(self) -> tuple[Array, Array, pa.Table]:
        """`translations` as its rows, and their positions in a table that has each handle once."""
        rows, found = self.objects.translated
        shown = ~self.frame.hidden[rows]
        table, types = self.objects.handles.table, self.objects.types
        used, at = distinct(found[shown], len(table))
        inner_type = table["inner_type"].take(used)
        handles = {
            "outer": self.objects.every_name.take(arrow(used)),
            "inner": handle_names(types, inner_type, table["inner_number"].take(used)),
            "inner_type": texts(types.names).take(arrow(inner_type)),
            "inner_address": arrow(table["inner_address"].take(used)),
        }
        return self._shown(rows[shown]), at, pa.Table.from_arrays([*handles.values()], [*handles])

    def _shown(self, rows: Array) -> Array:
        """From rows of the frame to rows of `calls`."""
        return rows - self._hidden_before.take(rows) if len(self._hidden_rows) else rows

    @cached_property
    def _hidden_before(self) -> Array:
        return np.cumsum(self.frame.hidden, dtype=np.int32)

    @cached_property
    def _hidden_rows(self) -> Array:
        return np.flatnonzero(self.frame.hidden)


def batches(
    trace: str | os.PathLike[str] | Source,
    *,
    size: int = SIZE,
    first_size: int | None = None,
    ahead: bool = False,
    follow: bool = False,
    until: Callable[[], bool] | None = None,
    period: float = POLL_SECONDS,
    handles: bool = True,
    tracking: Tracking = EVERYTHING,
    only: list[Chunk] | None = None,
) -> Iterator[Batch]:
    """About `size` calls at a time, and at least one batch. The first may have `first_size`.
    With `ahead`, a second thread does the first half of the work on the next batch.

    With `follow`, it looks at a growing trace every `period` seconds until `until()` is true, by
    default until every process has ended. Without `handles` it is faster, but has no arguments or
    translations.
    """
    source = trace if isinstance(trace, Source) else Source(trace, growing=follow)
    follow = follow and not source.fixed
    if follow and source is trace:
        source = Source(source.path, growing=True)
    until = until or (lambda: all_ended(source.path, source.processes))
    stream = Stream(source, first_size or size, only)
    frames = stream.follow(until, period) if follow else stream.frames()
    objects = Objects(tracking) if handles else None
    wanted_sizes = deque([0])
    begun = _begin(stream, frames, objects, size, wanted_sizes)
    return _finish(read_ahead(begun) if ahead and not follow else begun, objects, wanted_sizes)


_Begun = tuple[Batch, Array, tuple[Mentions, list[Run]] | None]


def _begin(
    stream: Stream, frames: Iterator[Frame], objects: Objects | None, size: int, wanted: deque[int]
) -> Iterator[_Begun]:
    source = stream.source
    nesting, registrations, columns = Nesting(), Registrations(), CallColumns()
    injected = Injected()
    for frame in frames:
        batch = Batch(
            frame=frame,
            find_nest=nesting.advance(frame),
            registered_by=registrations.advance(frame),
            injected=injected.of(frame),
            call_columns=columns,
            processes=source.processes,
            losses=count_losses(stream),
            contents=source.contents,
            command=source.command,
        )
        mentioned = objects.mentioned(frame, batch.find_nest) if objects else None
        yield batch, nesting.open_serials, mentioned
        # What the batch before this one wanted, so that sizes do not depend on which thread leads.
        stream.size = max(stream.size, size, wanted.popleft())


def _finish(
    begun: Iterator[_Begun], objects: Objects | None, wanted: deque[int]
) -> Iterator[Batch]:
    for batch, open_serials, mentioned in begun:
        if objects and mentioned:
            batch.tracked = objects.advance(
                batch.frame, *mentioned, batch.find_nest, open_serials, batch.registered_by
            )
        # Each batch costs time for every known address, so keep calls ahead of those.
        wanted.append(min(2 * batch.tracked.carried, MAX_SIZE) if batch.tracked else 0)
        yield batch
