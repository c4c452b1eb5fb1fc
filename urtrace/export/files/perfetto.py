"""Perfetto's own format: a Trace of TracePackets that hold TrackEvents.

The field numbers are those of Perfetto's protos/perfetto/trace/perfetto_trace.proto.
"""

from collections.abc import Iterable, Iterator
from functools import partial
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from urtrace.export import scalars, wire
from urtrace.export.columns import (
    BYTES,
    Coded,
    Integers,
    as_is,
    coded,
    from_rows,
    numbers,
    offsets_of,
)
from urtrace.export.files.counters import Samples
from urtrace.export.files.events import Arguments, Block, Slices, Step, blocks, timeline
from urtrace.export.files.selection import Selected
from urtrace.export.files.tracks import Track, Tracks
from urtrace.export.pieces import Folded, Grouped, Piece, Plain, grouped, sizes
from urtrace.export.typed import by_type
from urtrace.export.values import Text
from urtrace.read.arrays import NEVER, NONE

_PACKET = 1
_TIMESTAMP, _SEQUENCE, _EVENT, _INTERNED, _FLAGS, _DESCRIPTOR = 8, 10, 11, 12, 13, 60
_STATE_CLEARED, _NEEDS_STATE = 1, 2
_CATEGORY, _ANNOTATION, _TYPE, _NAME, _TRACK, _COUNT, _FLOW, _FLOW_END = 3, 4, 9, 10, 11, 30, 47, 48
_BEGIN, _END, _COUNTER = 1, 2, 4
_CATEGORIES, _NAMES, _KEYS = 1, 2, 3  # of InternedData
_IID, _INTERNED_TEXT = 1, 2
_KEY, _BOOL, _INT, _DOUBLE, _STRING = 1, 2, 4, 5, 6
_UUID, _TITLE, _PROCESS, _THREAD, _PARENT, _IS_COUNTER = 1, 2, 3, 4, 5, 8
_PID, _TID, _THREAD_NAME, _PROCESS_NAME, _UNIT = 1, 2, 5, 6, 3
_UNITS = {"count": 2, "bytes": 3}
_TEXT = Text()


def _number(field: int, value: int) -> bytes:
    return wire.tag(field, wire.VARINT) + wire.varint(value)


_IN_SEQUENCE = _number(_SEQUENCE, 1)
_WITH_NAMES = _IN_SEQUENCE + _number(_FLAGS, _NEEDS_STATE)


def write(selected: Selected, file: BinaryIO) -> None:
    file.writelines(timeline(selected, _encode))


def _encode(steps: Iterable[Step], tracks: Tracks) -> Iterator[Block]:
    names = _Interned()
    yield wire.field(_PACKET, _IN_SEQUENCE + _number(_FLAGS, _STATE_CLEARED))
    for item, new in steps:
        uuids = coded(item.track).map(lambda own: pa.array(tracks.in_whole(numbers(own)) + 1))
        pieces = _slices(item, uuids, names) if isinstance(item, Slices) else _samples(item, uuids)
        for number, track in new:
            yield _descriptor(tracks.in_whole(number) + 1, tracks.in_whole(track.parent) + 1, track)
        yield names.new()
        yield from blocks(pieces, len(item.track))


class _Interned:
    """Names that are written once, and then referred to by number."""

    def __init__(self) -> None:
        self._numbers: dict[tuple[int, bytes], int] = {}
        self._new: list[bytes] = []

    def field(self, field: int, table: int, name: bytes) -> bytes:
        if (table, name) not in self._numbers:
            number = self._numbers[table, name] = len(self._numbers) + 1
            entry = _number(_IID, number) + wire.field(_INTERNED_TEXT, name)
            self._new.append(wire.field(table, entry))
        return _number(field, self._numbers[table, name])

    def fields(self, field: int, table: int, names: pa.Array) -> pa.Array:
        texts = scalars.bare(names).to_pylist()
        return pa.array([self.field(field, table, text or b"") for text in texts], BYTES)

    def new(self) -> bytes:
        entries, self._new = b"".join(self._new), []
        return entries and wire.field(_PACKET, _WITH_NAMES + wire.field(_INTERNED, entries))


def _descriptor(uuid: int, parent: int, track: Track) -> bytes:
    name, pid = track.name.encode(), _number(_PID, track.pid)
    if track.kind == "process":
        body = wire.field(_PROCESS, pid + wire.field(_PROCESS_NAME, name))
    elif track.kind == "thread":
        body = wire.field(_THREAD, pid + _number(_TID, track.tid) + wire.field(_THREAD_NAME, name))
    else:  # Perfetto shows the tracks of one name and parent as one
        body = _number(_PARENT, parent) + wire.field(_TITLE, name)
        if track.kind in _UNITS:
            body += wire.field(_IS_COUNTER, _number(_UNIT, _UNITS[track.kind]))
    descriptor = wire.field(_DESCRIPTOR, _number(_UUID, uuid) + body)
    return wire.field(_PACKET, _IN_SEQUENCE + descriptor)


def _slices(slices: Slices, track: Coded, names: _Interned) -> list[Piece]:
    """Each slice's two packets lie side by side: readers sort by time, and keep ties in order."""
    arguments = grouped((group.rows, list(_arguments(group, names))) for group in slices.arguments)
    flows = np.flatnonzero(slices.flow != NONE)
    flow = wire.tag(_FLOW_END if slices.flow_ends else _FLOW, wire.FIXED64)
    links = as_is(wire.packed((flow, (slices.flow[flows] + 1).astype("<u8"))))
    common = [
        track.map(partial(_with_type, _BEGIN)),
        slices.category.map(partial(names.fields, _CATEGORY, _CATEGORIES)),
        slices.name.map(partial(names.fields, _NAME, _NAMES)),
        *(fact.map(partial(_annotations, names, key)) for key, fact in slices.facts.items()),
    ]
    common.sort(key=lambda piece: len(piece.values))  # so that the short tables fold into one
    begin: Folded = [*common, arguments, grouped([(flows, [links])])]
    ended = np.flatnonzero(slices.end != NEVER)
    end = track.take(ended).map(partial(_with_type, _END))
    head, stamp = _around(_WITH_NAMES, slices.start, begin)
    end_head, end_stamp = _around(_IN_SEQUENCE, slices.end[ended], [end])
    return [head, *begin, *stamp, grouped([(ended, [end_head, end, *end_stamp])])]


def _samples(samples: Samples, uuids: Coded) -> list[Piece]:
    values = coded(samples.value).map(lambda v: wire.varints(numbers(v).view(np.uint64)))
    track = uuids.map(partial(_with_type, _COUNTER))
    event = [track, values.map(partial(wire.prefixed, prefix=lambda _: wire.tag(_COUNT, 0)))]
    head, stamp = _around(_IN_SEQUENCE, samples.time, event)
    return [head, *event, *stamp]


def _around(
    flags: bytes, times: Integers, event: Iterable[Coded | Grouped]
) -> tuple[Coded, list[Plain]]:
    """What a packet has before the pieces of its event, and after them."""
    stamps = as_is(wire.varints(times.astype(np.uint64)))
    stamp_sizes = np.diff(offsets_of(stamps.values))

    def before(both: int) -> bytes:
        """A packet's fields may come in any order: the event's contents, then the time."""
        size, stamp = divmod(both, 16)
        front = flags + wire.head(_EVENT, size)
        return wire.head(_PACKET, len(front) + size + 1 + stamp) + front

    heads = coded(sizes(event, len(times)) * 16 + stamp_sizes).map(partial(wire.each, before))
    return heads, [wire.tag(_TIMESTAMP, wire.VARINT), stamps]


def _with_type(kind: int, uuids: pa.Array) -> pa.Array:
    return wire.each(lambda uuid: _number(_TYPE, kind) + _number(_TRACK, uuid), uuids)


def _arguments(group: Arguments, names: _Interned) -> Iterator[Coded]:
    for key, column in zip(group.names, group.columns, strict=True):
        for part in by_type(column, _TEXT) if column.null_count < len(column) else ():
            yield part.map(partial(_annotations, names, key))


def _annotations(names: _Interned, key: str, values: pa.Array) -> pa.Array:
    kind, name = values.type, names.field(_KEY, _KEYS, scalars.printable(key).encode())
    if pa.types.is_boolean(kind) or pa.types.is_integer(kind):
        payloads = wire.varints(numbers(values.cast(pa.int64())).view(np.uint64))
        tag = wire.tag(_BOOL if pa.types.is_boolean(kind) else _INT, wire.VARINT)
    elif pa.types.is_floating(kind):
        payloads, tag = from_rows(numbers(values).astype("<f8")), wire.tag(_DOUBLE, wire.FIXED64)
    else:
        payloads, tag = values, b""
    if tag and values.null_count:
        payloads = pc.if_else(values.is_valid(), payloads, None)

    def before(size: int) -> bytes:
        front = name + (tag or wire.head(_STRING, size))
        return wire.head(_ANNOTATION, len(front) + size) + front

    return wire.prefixed(payloads, before)
