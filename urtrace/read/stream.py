"""Turns a trace's chunks into frames in time order, for a finished trace or a growing one."""

import functools
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from urtrace.read import chunks
from urtrace.read.arrays import ALWAYS, NEVER, NONE
from urtrace.read.chunks import Chunk
from urtrace.read.frame import Frame, Piece
from urtrace.read.returns import LateReturns
from urtrace.read.signatures import UNKNOWN
from urtrace.read.source import Source

POLL_SECONDS = 0.05
_CROWD, _CALLS_A_PIECE, _SAMPLED = 1 << 15, 128, 32
Key = tuple[str, int, int]


class _Running(NamedTuple):
    chunk: Key
    position: int
    signature: int
    serial: int
    id: int


class Stream:
    """One pass over a trace."""

    def __init__(self, source: Source, size: int, only: list[Chunk] | None = None) -> None:
        """With `only`, other chunks are opened for nothing but late returns."""
        self.source = source
        # Calls left out so far, by chunk.
        self.damaged: dict[Key, int] = {}
        self.undescribed: dict[Key, int] = {}
        self.size = max(1, size)
        self._load = functools.lru_cache(64)(chunks.load)
        self._returns = LateReturns(self._load)
        self._waiting: dict[Key, Chunk] = {}
        self._done: dict[Key, int] = {}  # how many of a chunk's records have been given
        self._running: list[_Running] = []
        self._serials = self._ids = 0
        self._add(list(source.chunks.values()))
        if only is not None:
            self._waiting = {chunk.key: chunk for chunk in only if chunk.count}

    def frames(self) -> Iterator[Frame]:
        """All that is left. There is always a last frame, though it may be empty."""
        return self._frames_before(NEVER)

    def follow(self, until: Callable[[], bool], period: float) -> Iterator[Frame]:
        # Lanes are copied one after another. Only the calls up to the newest of the look before
        # are sure to have all their causes, such as a handle's creation, in this one.
        newest = ALWAYS
        fresh = list(self.source.chunks.values())
        looked = -period
        while not until():
            if (early := looked + period - time.monotonic()) > 0:
                time.sleep(min(early, POLL_SECONDS))
                continue
            newest = max([newest, *(self.source.start_of(c) + c.span + 1 for c in fresh)])
            looked = time.monotonic()
            self._add(fresh := self.source.refresh(growing=True))
            yield from filter(len, self._frames_before(newest))
        self._add(self.source.refresh(growing=False))
        yield from self.frames()

    def _add(self, fresh: list[Chunk]) -> None:
        self._returns.add(fresh)
        self._waiting |= {c.key: c for c in fresh if self._done.get(c.key, 0) < c.count}

    def _frames_before(self, limit: int) -> Iterator[Frame]:
        start_of = self.source.start_of
        queue = deque(sorted(self._waiting.values(), key=lambda c: (start_of(c), c.key)))
        opened: list[Piece] = []
        returned = self._take_returned()
        crowded = False
        while True:
            # Taking at least as many new calls as are carried keeps the work linear.
            wanted = max(self.size, sum(len(piece.positions) for piece in opened))
            while queue and not crowded and wanted > 0 and start_of(queue[0]) < limit:
                opened.append(self.open(queue.popleft()))
                wanted -= max(len(opened[-1].positions), len(opened[-1].body.heap) // 128)
            horizon = min(start_of(queue[0]), limit) if queue else limit
            nearer = self._nearer(opened, horizon)
            crowded, horizon = nearer < horizon, nearer
            pieces, opened = self._cut(opened, horizon)
            frame = self._number(returned, pieces)
            frame.horizon = horizon
            if len(frame) or frame.last:
                yield frame
            if horizon == limit:
                return
            returned = []

    def open(self, chunk: Chunk) -> Piece:
        body = self._load(chunk)
        numbers = body.records[:, chunks.INPUTS] >> chunks.OFFSET_BITS
        signature = self.source.function_tables[chunk.process].take(numbers, mode="clip")
        usable = signature >= 0
        if body.intact is not None:
            usable &= body.intact
        positions = np.flatnonzero(usable)
        if len(positions) < chunk.count:
            visible = body.records[:, chunks.OUTPUTS] & chunks.HIDDEN == 0
            unknown = visible & (signature == UNKNOWN)
            undescribed = int((unknown if body.intact is None else unknown & body.intact).sum())
            lost = chunk.visible - int((usable & visible).sum()) - undescribed
            if lost > 0 or undescribed:
                self.damaged[chunk.key], self.undescribed[chunk.key] = max(0, lost), undescribed
        if done := self._done.get(chunk.key):
            positions = positions[positions >= done]
        return Piece(chunk, body, positions, signature[positions])

    def _nearer(self, opened: list[Piece], horizon: int) -> int:
        """With many lanes, the calls before the next chunk can be too many for one frame."""
        most = max(2 * self.size, _CALLS_A_PIECE * len(opened), _CROWD)
        if sum(len(piece.positions) for piece in opened) <= 2 * most:
            return horizon
        sample = [
            body.records[positions[::_SAMPLED], chunks.START].astype(np.int64)
            + self.source.start_of(chunk)
            for chunk, body, positions, _ in opened
        ]
        nearer = int(np.partition(np.concatenate(sample), most // _SAMPLED)[most // _SAMPLED]) + 1
        if nearer >= horizon:
            return horizon
        # Forged records need not be in order, and must not make frames tiny.
        count = sum(self._count_before(piece, nearer) for piece in opened)
        return nearer if count >= most // 4 else horizon

    def _count_before(self, piece: Piece, horizon: int) -> int:
        chunk, body, positions, _ = piece
        span = horizon - self.source.start_of(chunk)
        if span > chunk.span:
            return len(positions)
        cut = np.searchsorted(body.records[:, chunks.START][positions], np.uint32(max(0, span)))
        return int(cut)

    def _cut(self, opened: list[Piece], horizon: int) -> tuple[list[Piece], list[Piece]]:
        """The calls that start before the horizon, and the rest."""
        before, after = [], []
        for piece in opened:
            chunk, _, positions, _ = piece
            count = self._count_before(piece, horizon)
            if count:
                before.append(piece.part(slice(count)))
            if count < len(positions):
                after.append(piece.part(slice(count, None)))
                self._done[chunk.key] = int(positions[count])
            else:
                self._done[chunk.key] = chunk.count
                del self._waiting[chunk.key]
        return before, after

    def _take_returned(self) -> list[tuple[_Running, Piece]]:
        """The calls that were given as running and have returned since."""
        returned, running = [], []
        for call in self._running:
            chunk = self.source.chunks[call.chunk]
            body = self._load(chunk)
            if call.position < len(body.records) and (
                body.records[call.position, chunks.OUTPUTS] & chunks.RETURNED
                or self._returns.find(chunk, call.position)
            ):
                piece = Piece(chunk, body, np.array([call.position]), np.array([call.signature]))
                returned.append((call, piece))
            else:
                running.append(call)
        self._running = running
        return returned

    def _number(self, returned: list[tuple[_Running, Piece]], pieces: list[Piece]) -> Frame:
        again = len(returned)
        pieces = [piece for _, piece in returned] + pieces
        frame = Frame(self.source, pieces, again)
        frame.add_late_returns(self._returns, self._load)
        new = len(frame) - again
        frame.serial = np.arange(self._serials - again, self._serials + new)
        self._serials += new
        if frame.hidden.any():
            frame.id = np.cumsum(~frame.hidden)
            frame.id += self._ids - 1 - np.count_nonzero(~frame.hidden[:again])
            frame.id[frame.hidden] = NONE
        else:
            frame.id = np.arange(self._ids - again, self._ids + new)
        self._ids += int(np.count_nonzero(~frame.hidden[again:]))
        frame.serial[:again] = [call.serial for call, _ in returned]
        frame.id[:again] = [call.id for call, _ in returned]
        self._running += (
            _Running(chunk.key, position, frame.signature[row], frame.serial[row], frame.id[row])
            for row, chunk, position in frame.unreturned
        )
        return frame
