"""One call in full, decoded from the trace when it is asked for."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from urtrace.analysis.arguments import headings
from urtrace.dashboards.index import Index
from urtrace.dashboards.index.objects import Handle
from urtrace.dashboards.index.spans import RUNNING, Kind
from urtrace.export.columns import Coded
from urtrace.export.values import Text
from urtrace.read import chunks
from urtrace.read.arrays import Array
from urtrace.read.cursor import slots
from urtrace.read.frame import Frame, Piece
from urtrace.read.returns import LateReturns
from urtrace.read.source import Source
from urtrace.read.values import NAME, Decoder

_BUILT_FROM = ("kernel", "program", "module", "library")
_MOST_STEPS = 32


class Argument(NamedTuple):
    name: str
    output: bool
    text: str


class Content(NamedTuple):
    content: str  # its kind
    hash: str
    size: int


class Call(NamedTuple):
    id: int
    kind: Kind
    start_ns: int
    duration_ns: int | None
    arguments: list[Argument] | None  # None if the trace no longer has them
    contents: list[Content]
    handles: list[tuple[Handle, int]]  # with the call's effect on each


def describe(index: Index, call: int) -> Call:
    spans, handles = index.calls.spans, index.objects.of_call(call)
    start, duration, code = spans.store.row(call).values()
    twins = 0  # a coarse clock can give calls the same start
    for earlier in range(call - 1, -1, -1):
        if (row := spans.store.row(earlier))["start"] != start:
            break
        twins += spans.kinds[row["kind"]][:3] == spans.kinds[code][:3]
    text, arguments = _NotingContents(), None
    if frame := _frame_of(index.source, spans.kinds[code], start, twins, duration != RUNNING):
        arguments = list(_arguments(frame, [h for h, _ in handles], call, text))
    returned = None if duration == RUNNING else duration
    return Call(call, spans.kinds[code], start, returned, arguments, text.contents, handles)


def built_from(index: Index, launch: int) -> list[Content]:
    """The sources, IL or binaries that the kernel of a launch was made of."""
    calls, contents = [launch], []
    for call in calls:
        found = describe(index, call)
        contents += [content for content in found.contents if content.content != "log"]
        for handle, _ in found.handles:
            is_new = handle.created_by >= 0 and handle.created_by not in calls
            if is_new and handle.kind in _BUILT_FROM and len(calls) < _MOST_STEPS:
                calls.append(handle.created_by)
    return list(dict.fromkeys(contents))


def _frame_of(source: Source, kind: Kind, start: int, twins: int, returned: bool) -> Frame | None:
    name, signatures = source.processes[kind.row.process].name, source.catalog.signatures
    own = [chunk for chunk in list(source.chunks.values()) if chunk.process == name]
    found = []
    for chunk in own:
        if chunk.tid == kind.row.lane and 0 <= (at := start - source.start_of(chunk)) <= chunk.span:
            body = chunks.load(chunk)
            for position in np.flatnonzero(body.records[:, chunks.START] == at):
                function = body.records[position, chunks.INPUTS] >> chunks.OFFSET_BITS
                number = source.function_tables[name].take(function, mode="clip")
                if number >= 0 and (signatures[number].name, signatures[number].api) == kind[1:3]:
                    found.append(Piece.single(chunk, body, int(position)))
    if len(found) <= twins:
        return None
    frame, returns = Frame(source, [found[twins]], 0), LateReturns(chunks.load)
    returns.add(own if returned else [])
    frame.add_late_returns(returns, chunks.load)
    return frame


def _arguments(frame: Frame, handles: list[Handle], call: int, text: Text) -> Iterator[Argument]:
    signature, values = frame.signatures[frame.signature[0]], {}
    for parameter, output, which, cursor in slots(frame, signature, np.arange(1)):
        if len(which):
            # One address can be an object going in, and a new one coming out.
            known = sorted(handles, key=lambda handle: (handle.created_by == call) != output)
            decoded = Decoder(_Names(known)).parameter(parameter.shape, cursor)
            values[parameter.name, output] = text.render(decoded).plain()[0].as_py()
    for name, direction, parameter_name in headings(signature):
        value = values.get((parameter_name, direction == "out"))
        if direction == "in" or (value is not None and name != signature.function.status):
            yield Argument(name, direction == "out", Text.null if value is None else value.decode())


@dataclass
class _Names:
    """Until the handles are read, they are shown as addresses."""

    handles: list[Handle]

    def of(self, handle_type: str, addresses: Array, rows: Array) -> pa.Array:
        names = [
            self._name((handle_type,), a) or (hex(a) if a else None) for a in addresses.tolist()
        ]
        return pa.array(names, NAME)

    def if_live(self, handle_types: tuple[str, ...], words: Array, rows: Array) -> pa.Array:
        return pa.array([self._name(handle_types, word) for word in words.tolist()], NAME)

    def _name(self, types: tuple[str, ...], address: int) -> str | None:
        return next(
            (h.name for h in self.handles if h.address == address and h.type in types), None
        )


class _NotingContents(Text):
    def __init__(self) -> None:
        self.contents: list[Content] = []

    def content(self, array: pa.Array) -> Coded:
        self.contents += [Content(**found) for found in array.to_pylist() if found]
        return super().content(array)
