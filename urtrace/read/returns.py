"""Finds the late return of a call that its own chunk shows as unfinished."""

import bisect
import struct
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from urtrace.read.chunks import FAILED, INPUTS, OFFSET_MASK, Body, Chunk

CALL = struct.Struct("<QI")
FIRST = attrgetter("first")


class LateReturn(NamedTuple):
    time: int  # on the host's clock
    failed: bool
    chunk: Chunk
    outputs: int


class LateReturns:
    """Reads ahead no further than it must, and no chunk twice."""

    def __init__(self, load: Callable[[Chunk], Body]) -> None:
        self._load = load
        self._unread: dict[str, dict[int, list[Chunk]]] = {}
        self._returns: dict[tuple[str, int, int], LateReturn] = {}

    def add(self, chunks: Iterable[Chunk]) -> None:
        for chunk in chunks:
            lane = self._unread.setdefault(chunk.process, {}).setdefault(chunk.lane, [])
            at = bisect.bisect_left(lane, chunk.first, key=FIRST)
            lane[at : bisect.bisect_right(lane, chunk.first, key=FIRST)] = [chunk]

    def find(self, chunk: Chunk, position: int) -> LateReturn | None:
        key = (chunk.process, chunk.lane, chunk.first + position)
        lanes = self._unread.get(chunk.process, {})
        own = lanes.get(chunk.lane, [])
        at = bisect.bisect_left(own, chunk.first, key=FIRST)
        while key not in self._returns and at < len(own):
            self._read(own.pop(at))
        # A fiber or a signal handler can return on another lane.
        while key not in self._returns and lanes:
            for other in lanes.popitem()[1]:
                self._read(other)
        return self._returns.get(key)

    def _read(self, chunk: Chunk) -> None:
        if chunk.visible == chunk.count:
            return
        body = self._load(chunk)
        late = body.records[:, INPUTS] <= OFFSET_MASK
        if body.intact is not None:
            late &= body.intact
        for start, _, inputs, outputs in body.records[np.flatnonzero(late)].tolist():
            if inputs + CALL.size <= len(body.heap):
                index, lane = CALL.unpack_from(body.heap.data, inputs)
                self._returns[chunk.process, lane, index] = LateReturn(
                    chunk.base + start, bool(outputs & FAILED), chunk, outputs & OFFSET_MASK
                )
