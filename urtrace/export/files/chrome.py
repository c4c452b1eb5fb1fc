"""Chrome's trace event format: JSON, with times in microseconds."""

import json
from collections.abc import Callable, Iterable, Iterator
from typing import Any, BinaryIO

import numpy as np
import pyarrow as pa

from urtrace.export import scalars
from urtrace.export.columns import BYTES, Coded, Integers, as_is, coded
from urtrace.export.files.counters import Samples
from urtrace.export.files.events import Block, Slices, Step, blocks, timeline
from urtrace.export.files.selection import Selected
from urtrace.export.files.tracks import Track, Tracks
from urtrace.export.pieces import Piece, grouped
from urtrace.export.rows import join
from urtrace.export.values import Json
from urtrace.read.arrays import NEVER, NONE, divided

_JSON = Json()
_THOUSANDTHS = pa.array([f".{n:03}" for n in range(1000)], BYTES)


def write(selected: Selected, file: BinaryIO) -> None:
    # An event of no consequence comes first, so that every other can begin with a comma.
    file.write(b'{"traceEvents":[\n{"ph":"M","name":"urtrace","pid":0,"tid":0,"args":{}}')
    file.writelines(timeline(selected, _encode))
    about = json.dumps(selected.description() | {"losses": selected.losses})
    file.write(f'\n],\n"displayTimeUnit":"ns",\n"otherData":{about}}}\n'.encode())


def _encode(steps: Iterable[Step], tracks: Tracks) -> Iterator[Block]:
    for item, new in steps:
        yield from (_metadata(track) for _, track in new)
        known = tracks.known
        lines = _slices(item, known) if isinstance(item, Slices) else _samples(item, known)
        for pieces, rows in lines:
            yield from blocks(pieces, rows)


def _metadata(track: Track) -> bytes:
    if track.kind in ("bytes", "count"):
        return b""
    name = "process_name" if track.kind == "process" else "thread_name"
    event = {"ph": "M", "name": name, "pid": track.pid, "tid": track.tid}
    return f",\n{json.dumps(event | {'args': {'name': track.name}})}".encode()


def _slices(slices: Slices, tracks: list[Track]) -> Iterator[tuple[list[Piece], int]]:
    rows, ended = len(slices.track), slices.end != NEVER
    place = _of_tracks(slices.track, tracks, lambda t: f',"pid":{t.pid},"tid":{t.tid},"ts":')
    phase = Coded(pa.array([',\n{"ph":"B"', ',\n{"ph":"X"'], BYTES), ended.view(np.int8))
    duration = coded((slices.end - slices.start) * ended).map(_duration).only(ended)
    # The first fact is never null, so it alone needs no comma.
    facts = [
        _fact(f'{"," * bool(at)}"{key}":', slices.facts[key]) for at, key in enumerate(slices.facts)
    ]
    arguments = grouped(
        (group.rows, [",", *_JSON.fields(group.names, group.columns)])
        for group in slices.arguments
        if group.names
    )
    names = [
        slices.category.map(scalars.quoted).between(',"cat":'),
        slices.name.map(scalars.bare).map(scalars.quoted).between(',"name":'),
    ]
    times = [place, *_microseconds(slices.start), duration]
    yield [phase, *names, *times, ',"args":{', *facts, arguments, "}}"], rows
    if len(flows := np.flatnonzero(slices.flow != NONE)):
        side = '"f","bp":"e"' if slices.flow_ends else '"s"'
        front = f',\n{{"ph":{side},"cat":"submit","name":"submit","id":'
        ids = as_is(scalars.decimal(pa.array(slices.flow[flows] + 1)))
        yield [front, ids, place.take(flows), *_microseconds(slices.start[flows]), "}"], len(flows)


def _samples(samples: Samples, tracks: list[Track]) -> Iterator[tuple[list[Piece], int]]:
    def front(track: Track) -> str:
        event: dict[str, Any] = {"ph": "C", "name": track.name, "pid": track.pid}
        return f',\n{json.dumps(event, separators=(",", ":"))[:-1]},"args":{{"{track.kind}":'

    values = coded(samples.value).map(scalars.decimal)
    pieces: list[Piece] = [_of_tracks(samples.track, tracks, front), values, '},"ts":']
    yield [*pieces, *_microseconds(samples.time), "}"], len(samples.track)


def _fact(key: str, fact: Coded) -> Coded:
    def render(values: pa.Array) -> pa.Array:
        is_text = not pa.types.is_primitive(values.type)
        return scalars.quoted(values) if is_text else scalars.decimal(values)

    return fact.map(render).between(key)


def _of_tracks(numbers: Integers, tracks: list[Track], text: Callable[[Track], str]) -> Coded:
    return coded(numbers).map(lambda ns: pa.array([text(tracks[n]) for n in ns.to_pylist()], BYTES))


def _microseconds(nanoseconds: Integers) -> list[Piece]:
    whole, rest = divided(nanoseconds, 1000)
    return [as_is(scalars.decimal(pa.array(whole))), Coded(_THOUSANDTHS, rest)]


def _duration(values: pa.Array) -> pa.Array:
    return join([',"dur":', *_microseconds(values.to_numpy())], len(values)).plain()
