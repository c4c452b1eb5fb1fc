"""The table of device work: each submitting call, joined with the times that the device gave."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from urtrace.analysis.batch import Batch
from urtrace.analysis.clocks import Stamps, align
from urtrace.analysis.command_calls import CALLS, LISTS, CommandCalls, Detail
from urtrace.analysis.command_directions import DIRECTIONS
from urtrace.analysis.command_groups import column
from urtrace.analysis.command_marks import NO_WORK, TIMED, Marks, command_marks
from urtrace.read.arrays import NONE, Array, is_constant, mix, split_by
from urtrace.read.arrow import arrow, numbers, positions
from urtrace.read.keys import first_of, index_in
from urtrace.read.names import by_code
from urtrace.read.values import NAME

_LIST = pa.list_(pa.int64())
SCHEMA = pa.schema(
    {
        "id": pa.int64(),
        "call": pa.int64(),
        "process": pa.int32(),
        "pid": pa.uint32(),
        "tid": pa.uint32(),
        "api": NAME,
        "device": NAME,
        "queue": pa.int64(),
        "queue_name": NAME,
        "kind": NAME,
        "name": NAME,
        "queued_ns": pa.int64(),
        "start_ns": pa.int64(),
        "end_ns": pa.int64(),
        "bytes": pa.int64(),
        "direction": NAME,
        "global_size": _LIST,
        "local_size": _LIST,
        "blocking": pa.bool_(),
        "event": pa.int64(),
        "waits_for": _LIST,
    }
)
NULLABLE = ("queue", "start_ns", "end_ns", "bytes", "event")
REMEMBERED = 4096  # commands of earlier batches that help to align the next
LATE_STAMP_NS = 50_000
HIP_DEVICE_MASK = 0xFF  # of a clock's number
DEFAULT_STREAM = "default stream"


def command_table(batches: Iterable[Batch]) -> pa.Table:
    commands = Commands()
    for batch in batches:
        commands.feed(batch)
    return commands.table()


class Commands:
    """Give it every batch in order: all to `add`, or all to `feed` and then ask for the `table`."""

    def __init__(self, detail: Detail = Detail.LISTS) -> None:
        self._finder = CommandCalls(detail)
        self._calls: list[pa.Table] = []
        self._marks: list[Marks] = []
        self._batch: Batch | None = None
        self._earlier: Array = np.empty((1 + len(Stamps._fields), 0), np.int64)

    @property
    def waiting(self) -> Array:
        """The ids of the calls whose commands have not been given out yet."""
        return np.concatenate([np.empty(0, np.int64), *(_column(t, "id") for t in self._calls)])

    def add(self, batch: Batch) -> pa.Table:
        """The commands that are now final. The last batch gives all that are left."""
        self.feed(batch)
        table, self._batch = self.table(everything=batch.last), None
        self._finder.objects.forget_frame()
        return table

    def feed(self, batch: Batch) -> None:
        self._batch = batch
        new = self._finder.advance(batch)
        if batch.frame.again and new:
            new = self._replace_running(pa.concat_tables(new), batch.frame.id[: batch.frame.again])
        self._calls += new
        self._marks += command_marks(batch.frame)

    def table(self, everything: bool = True) -> pa.Table:
        marks, self._marks = Marks.join(self._marks), []
        if not self._calls or not self._batch:
            return pa.Table.from_arrays(
                [pa.nulls(0, field.type) for field in SCHEMA], schema=SCHEMA
            )
        calls = pa.concat_tables(self._calls).combine_chunks()
        owners = index_in(_column(calls, "key"), marks.key)
        failed = _column(calls, "failed") != 0
        final, no_work = failed | everything, failed.copy()
        final[owners[owners >= 0]] = True
        no_work[owners[(owners >= 0) & (marks.outcome == NO_WORK)]] = True
        self._calls = [] if final.all() else [calls.take(arrow(np.flatnonzero(~final)))]
        rows = np.flatnonzero(final & ~no_work)
        ids = _column(calls, "id")[rows]
        rows = rows.take(np.argsort(ids, kind="stable"))
        places = np.full(len(calls) + 1, NONE)
        places[rows] = np.arange(len(rows))
        leading = np.array_equal(rows, np.arange(len(rows)))
        calls, owners = (
            calls[: len(rows)] if leading else calls.take(arrow(rows)),
            places.take(owners),
        )
        return _present(calls, *self._times(calls, marks, owners), self._batch)

    def _replace_running(self, new: pa.Table, returned: Array) -> list[pa.Table]:
        """A call that was running is here again, unless its command has been given out."""
        old = pa.concat_tables([CALLS.empty_table(), *self._calls])
        self._calls = [old.filter(arrow(~np.isin(_column(old, "id"), returned)))]
        given = np.setdiff1d(returned, _column(old, "id"))
        return [new.filter(arrow(~np.isin(_column(new, "id"), given)))]

    def _times(self, calls: pa.Table, marks: Marks, owners: Array) -> tuple[Array, Array]:
        """Three rows of times, and each command's clock. Both are NONE if it is untimed."""
        called, returned = _column(calls, "called"), _column(calls, "returned")
        times, clock = np.full((3, len(calls)), NONE), np.full(len(calls), NONE)
        times[0] = called
        rows, marks = _one_each(marks, owners, len(calls))
        clock[rows] = marks.clock
        key = mix(_column(calls, "process")[rows], marks.clock).view(np.int64)
        stamps = np.stack([key, called[rows], returned[rows], marks.seen, *marks[3:6]])
        earlier = self._earlier.shape[1]
        stamps = np.concatenate([self._earlier, stamps], axis=1) if earlier else stamps
        self._earlier = stamps[:, -REMEMBERED:].copy()
        for _, which in split_by(first_of(stamps[0])):
            own = stamps[1:] if len(which) == stamps.shape[1] else stamps[1:].take(which, axis=1)
            if (old := np.searchsorted(which, earlier)) < len(which):
                at = rows[which[old:] - earlier]
                for time, aligned in zip(times, align(Stamps(*own)), strict=True):
                    time[at] = aligned[old:]
        _end_by_return(calls, times)
        return times, clock


def _end_by_return(calls: pa.Table, times: Array) -> None:
    """A blocking call can return just before its command's end is stamped. Only a write may
    return long before, once the runtime has copied the data aside."""
    rows = np.flatnonzero(_column(calls, "blocking"))
    returned = _column(calls, "returned")[rows]
    reads = _column(calls, "direction")[rows] == DIRECTIONS.index("device_to_host")
    waited = reads | (times[2, rows] - returned < LATE_STAMP_NS)
    times[1:, rows[waited]] = np.minimum(times[1:, rows[waited]], returned[waited])


def _one_each(marks: Marks, owners: Array, count: int) -> tuple[Array, Marks]:
    """The timed commands and their marks. One that the layer beneath did in parts spans them."""
    timed = np.flatnonzero((owners >= 0) & (marks.outcome == TIMED))
    first = np.full(count, NONE)
    first[owners.take(timed)[::-1]] = timed[::-1]
    rows = np.flatnonzero(first >= 0)
    first = first.take(rows)
    merged = Marks._make(values.take(first) for values in marks)
    if len(rows) < len(timed):
        at = np.searchsorted(rows, owners[timed])
        np.minimum.at(merged.start, at, marks.start[timed])
        np.maximum.at(merged.end, at, marks.end[timed])
        np.maximum.at(merged.seen, at, marks.seen[timed])
    return rows, merged


def _present(calls: pa.Table, times: Array, clock: Array, batch: Batch) -> pa.Table:
    process, signature = _column(calls, "process"), _column(calls, "signature")
    distinct, signature = _distinct(signature)
    signatures = [batch.frame.signatures[number] for number in distinct]
    is_hip = np.array([s.api == "hip" for s in signatures], bool)[signature]

    kernels, kernel = _distinct(_column(calls, "kernel"))
    kernel_names = batch.objects.kernel_names.names(np.array(kernels, np.int64)).to_pylist()
    unnamed = _column(calls, "kernel") < 0
    name = np.where(unnamed, len(kernels) + signature, kernel)

    hip_device = np.where(clock == NONE, NONE, -2 - (clock & HIP_DEVICE_MASK))
    devices, device = _distinct(np.where(is_hip, hip_device, _column(calls, "device_number")))
    device_names = [
        f"device#{n}" if n >= 0 else None if n == NONE else f"hip:{-2 - n}" for n in devices
    ]
    queues, queue = _distinct(_column(calls, "queue_number"))
    columns = {
        "id": calls["id"],
        "call": calls["id"],
        "process": arrow(process.astype(np.int32)),
        "pid": arrow(np.array([p.pid for p in batch.processes], np.uint32)[process]),
        "tid": arrow(_column(calls, "tid").astype(np.uint32)),
        "api": _named([s.api for s in signatures], signature),
        "device": _named(device_names, device),
        "queue_name": _named([f"queue#{n}" if n >= 0 else DEFAULT_STREAM for n in queues], queue),
        "kind": _named([s.function.enqueues for s in signatures], signature),
        "name": _named([*kernel_names, *(s.name for s in signatures)], name),
        "queued_ns": arrow(times[0]),
        "start_ns": positions(times[1]),
        "end_ns": positions(times[2]),
        "direction": _named([*DIRECTIONS, None], _column(calls, "direction")),
        "blocking": arrow(_column(calls, "blocking") != 0),
        **{name: positions(_column(calls, name)) for name in ("queue", "bytes", "event")},
        **{name: calls[name] for name in LISTS},
    }
    return pa.Table.from_arrays([columns[name] for name in SCHEMA.names], schema=SCHEMA)


def _column(table: pa.Table, name: str) -> Array:
    return column(table, name) if len(table) else np.empty(0, np.int64)


def _distinct(values: Array) -> tuple[list[int], Array]:
    """The distinct values, and the position of each value among them."""
    if is_constant(values):
        return [int(values[0])], np.zeros(len(values), np.intp)
    encoded = arrow(values).dictionary_encode()
    return encoded.dictionary.to_pylist(), numbers(encoded.indices).astype(np.intp)


def _named(names: list[str | None], which: Array) -> pa.Array:
    return by_code([name or None for name in names], which)
