"""A chunk that a pass has begun. Among thousands of threads, it keeps only its calls' times."""

from collections.abc import Callable

import numpy as np

from urtrace.read import chunks
from urtrace.read.arrays import Array
from urtrace.read.chunks import Body, Chunk
from urtrace.read.frame import Piece


class Opened:
    def __init__(self, piece: Piece, base: int, held: bool) -> None:
        self.chunk, self.base = piece.chunk, base
        self.held = piece if held else None
        self.starts = _starts(piece)  # of the calls that are left, from `base`

    def count_before(self, horizon: int) -> int:
        if (span := horizon - self.base) > self.chunk.span:
            return len(self.starts)
        return int(np.searchsorted(self.starts, np.uint32(max(0, span))))

    def take(self, count: int, reopen: Callable[[Chunk], Piece]) -> tuple[Piece, int]:
        """The next calls, and the position of the first that is then left."""
        piece = self.held or reopen(self.chunk)
        rest = piece.part(slice(count, None))
        self.held = self.held and rest
        self.starts = self.starts[count:][: len(rest.positions)]  # its file may be gone
        left = int(rest.positions[0]) if len(self.starts) else self.chunk.count
        return piece.part(slice(count)), left


def trimmed(piece: Piece) -> Piece:
    """With a copy of just its own records and values, so that the chunk can leave memory."""
    chunk, (records, heap, intact), positions, signature, _ = piece
    inputs = records[:, chunks.INPUTS] & chunks.OFFSET_MASK
    outputs = records[:, chunks.OUTPUTS]
    outputs = np.where(outputs & chunks.RETURNED, outputs & chunks.OFFSET_MASK, inputs)
    offsets = np.stack([inputs, outputs])
    own = offsets.take(positions, axis=1)
    edges = offsets if intact is None else offsets[:, intact]
    # Values end where the next begin, at the latest.
    low, high = own.min(), edges[edges > own.max()].min(initial=len(heap))
    first = int(positions[0])
    kept = records[first : positions[-1] + 1].copy()
    kept[:, chunks.INPUTS] -= low
    kept[:, chunks.OUTPUTS] -= low * (kept[:, chunks.OUTPUTS] & chunks.RETURNED != 0)
    body = Body(kept, heap[low:high].copy(), None)
    return Piece(chunk, body, positions.copy(), signature.copy(), first)


def _starts(piece: Piece) -> Array:
    starts: Array = piece.body.records[:, chunks.START][piece.positions]
    return starts
