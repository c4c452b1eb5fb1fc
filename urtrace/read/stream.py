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
from urtrace.read.counters import CALLS
from urtrace.read.frame import Frame, Piece
from urtrace.read.opened import Opened, trimmed, without_damage
from urtrace.read.returns import LateReturns
from urtrace.read.source import Source

POLL_SECONDS = 0.05
_CROWD, _CALLS_A_PIECE, _SAMPLED = 1 << 15, 256, 32
_LARGEST = 3 << 17  # records of a frame that is cut, however many lanes there are
_HELD = 256  # chunks that stay in memory between frames; others are read again
Key = tuple[str, int, int]


class _Running(NamedTuple):
    chunk: Key
    position: int
    serial: int
    id: int


class Stream:
    """One pass over a trace."""

    def __init__(self, source: Source, size: int, only: list[Chunk] | None = None) -> None:
        """With `only`, other chunks are opened for nothing but late returns."""
        self.source = source
        # Calls left out so far.
        self.damaged: dict[Key, int] = {}
        self.undescribed = 0
        self.size = max(1, size)
        self._load = functools.lru_cache(max(64, size >> 11))(chunks.load)  # a frame's worth
        self._returns = LateReturns(self._load)
        self._waiting: dict[Key, Chunk] = {}
        self._done: dict[Key, int] = {}  # how many of a chunk's records have been given
        self._running: list[_Running] = []
        self._serials, self._counters = 0, source.counters()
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
        opened: list[Opened] = []
        returned = self._take_returned()
        crowded = False
        while True:
            # Taking at least as many new calls as are carried keeps the work linear.
            wanted = max(self.size, sum(len(one.starts) for one in opened))
            while queue and not crowded and wanted > 0 and start_of(queue[0]) < limit:
                piece = self.open(chunk := queue.popleft())
                opened.append(Opened(piece, start_of(chunk), held=len(opened) < _HELD))
                wanted -= max(len(piece.records), len(piece.body.heap) // 128)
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
        records = without_damage(body)
        if body.intact is not None or len(records) < chunk.count:
            is_call = records[:, chunks.INPUTS] > chunks.OFFSET_MASK
            found = np.count_nonzero(is_call & (records[:, chunks.OUTPUTS] & chunks.HIDDEN == 0))
            if found < chunk.visible:
                self.damaged[chunk.key] = chunk.visible - int(found)
        done = self._done.get(chunk.key, 0)
        return Piece(chunk, body, done, records[done:])

    def _nearer(self, opened: list[Opened], horizon: int) -> int:
        """With many lanes, the calls before the next chunk can be too many for one frame."""
        most = min(max(2 * self.size, _CALLS_A_PIECE * len(opened), _CROWD), _LARGEST)
        if sum(len(one.starts) for one in opened) <= 2 * most:
            return horizon
        sample = [one.starts[::_SAMPLED].astype(np.int64) + one.base for one in opened]
        times = np.concatenate(sample)
        nearer = int(np.partition(times, most // _SAMPLED)[most // _SAMPLED]) + 1
        if nearer >= horizon:
            return horizon
        # Forged records need not be in order, and must not make frames tiny.
        count = sum(one.count_before(nearer) for one in opened)
        return nearer if count >= most // 4 else horizon

    def _cut(self, opened: list[Opened], horizon: int) -> tuple[list[Piece], list[Opened]]:
        """The records that start before the horizon, and the chunks that have more."""
        before = []
        for one in opened:
            key = one.chunk.key
            if (count := one.count_before(horizon)) or not len(one.starts):
                piece, self._done[key] = one.take(count, self.open)
                if len(piece.records):
                    before.append(trimmed(piece) if len(opened) > _HELD else piece)
            if not len(one.starts):
                del self._waiting[key]
        return before, [one for one in opened if len(one.starts)]

    def _take_returned(self) -> list[tuple[_Running, Piece]]:
        """The calls that were given as running and have returned since."""
        returned, running = [], []
        for call in self._running:
            chunk = self.source.chunks[call.chunk]
            piece = Piece.single(chunk, self._load(chunk), call.position)
            is_marked = (piece.records[:, chunks.OUTPUTS] & chunks.RETURNED).any()
            has_returned = is_marked or self._returns.find(chunk, call.position)
            # Its frame is empty if the file has been damaged since.
            if has_returned and len(Frame(self.source, [piece], 0)):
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
        self.undescribed += frame.undescribed
        new = len(frame) - again
        frame.serial = np.arange(self._serials - again, self._serials + new)
        self._serials += new
        rows = np.flatnonzero(~frame.hidden[again:])
        rows += again
        frame.counters = self._counters
        frame.id = ids = self._counters.next(CALLS, frame, rows)
        if len(rows) < len(frame):
            frame.id = np.full(len(frame), NONE)
            frame.id[rows] = ids
        frame.serial[:again] = [call.serial for call, _ in returned]
        frame.id[:again] = [call.id for call, _ in returned]
        self._running += (
            _Running(chunk.key, position, frame.serial[row], frame.id[row])
            for row, chunk, position in frame.unreturned
        )
        return frame
