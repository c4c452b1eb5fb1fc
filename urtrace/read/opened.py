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
        starts = piece.records[:, chunks.START]
        self.starts = starts if held else starts.copy()  # of the records that are left, from `base`

    def count_before(self, horizon: int) -> int:
        if (span := horizon - self.base) > self.chunk.span:
            return len(self.starts)
        return int(np.searchsorted(self.starts, np.uint32(max(0, span))))

    def take(self, count: int, reopen: Callable[[Chunk], Piece]) -> tuple[Piece, int]:
        """The next records, and the position of the first that is then left."""
        taken, rest = (self.held or reopen(self.chunk)).split(count)
        self.held = self.held and rest
        self.starts = self.starts[count:][: len(rest.records)]  # its file may be gone
        return taken, rest.first if len(self.starts) else self.chunk.count


def without_damage(body: Body) -> Array:
    """The records, with a blank in the place of each damaged one. A frame drops those."""
    if body.intact is None:
        return body.records
    records: Array = body.records * body.intact[:, None]
    in_order = np.maximum.accumulate(records[:, chunks.START])
    records[~body.intact, chunks.START] = in_order[~body.intact]
    return records


def trimmed(piece: Piece) -> Piece:
    """With a copy of just its own records and values, so that the chunk can leave memory."""
    chunk, (records, heap, intact), first, kept, _ = piece
    inputs = records[:, chunks.INPUTS] & chunks.OFFSET_MASK
    outputs = records[:, chunks.OUTPUTS]
    outputs = np.where(outputs & chunks.RETURNED, outputs & chunks.OFFSET_MASK, inputs)
    offsets = np.stack([inputs, outputs])
    is_call = kept[:, chunks.INPUTS] > chunks.OFFSET_MASK
    own = offsets[:, first : first + len(kept)][:, is_call]
    edges = offsets if intact is None else offsets[:, intact]
    # Values end where the next begin, at the latest.
    low = own.min(initial=np.uint32(len(heap)))
    high = edges[edges > own.max(initial=low)].min(initial=len(heap))
    kept = kept.copy()
    kept[:, chunks.INPUTS] -= low * is_call
    kept[:, chunks.OUTPUTS] -= low * (is_call & (kept[:, chunks.OUTPUTS] & chunks.RETURNED != 0))
    return Piece(chunk, Body(kept, heap[low:high].copy(), None), first, kept, True)
