"""The calls of one stretch of time as columns, hidden ones included."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from urtrace.read import chunks
from urtrace.read.arrays import NEVER, Array, offsets_of, split_by
from urtrace.read.chunks import Body, Chunk
from urtrace.read.heap import Heap
from urtrace.read.returns import LateReturns
from urtrace.read.signatures import Signature
from urtrace.read.source import Source


class Piece(NamedTuple):
    """Some of a chunk's calls."""

    chunk: Chunk
    body: Body
    positions: Array


@dataclass(eq=False)
class Frame:
    signatures: list[Signature]
    signature: Array
    process: Array
    tid: Array
    start: Array
    duration: Array
    returned: Array
    failed: Array
    hidden: Array
    depth: Array
    inputs: Array  # positions in the heap
    outputs: Array
    heaps: list[Array]
    unreturned: list[tuple[int, Chunk, int]]  # row, chunk, position there
    # The rest is set by whoever puts frames in order.
    serial: Array = None  # type: ignore[assignment]  # counts hidden calls too
    id: Array = None  # type: ignore[assignment]  # NONE if hidden
    again: int = 0  # so many first rows were in an earlier frame, where they had not returned
    horizon: int = NEVER  # the calls of later frames start no earlier
    last: bool = False

    def __len__(self) -> int:
        return len(self.start)

    @cached_property
    def end(self) -> Array:
        return np.where(self.returned, self.start + self.duration, NEVER)

    @cached_property
    def heap(self) -> Heap:
        return Heap(self.heaps)

    @cached_property
    def groups(self) -> list[tuple[Signature, Array]]:
        """The rows of each signature."""
        return [(self.signatures[number], rows) for number, rows in split_by(self.signature)]


def assemble(
    source: Source,
    pieces: list[Piece],
    again: int,
    returns: LateReturns,
    load: Callable[[Chunk], Body],
) -> Frame:
    """Merges pieces by time. The first `again` rows keep their places."""
    counts = np.array([len(piece.positions) for piece in pieces], np.int64)
    offsets = offsets_of(counts)
    words = np.empty((4, offsets[-1]), np.uint32)
    signature = np.empty(offsets[-1], np.int32)
    for (chunk, body, positions), at, end in zip(pieces, offsets, offsets[1:], strict=False):
        if positions[-1] - positions[0] == end - at - 1:
            words[:, at:end] = body.records[positions[0] : positions[-1] + 1].T
        else:
            words[:, at:end] = body.records[positions].T
        numbers = words[chunks.INPUTS, at:end] >> chunks.OFFSET_BITS
        source.function_tables[chunk.process].take(numbers, mode="clip", out=signature[at:end])

    def spread(values: list[int] | Array, dtype: type) -> Array:
        return np.repeat(np.asarray(values, dtype), counts)

    start = spread([source.start_of(piece.chunk) for piece in pieces], np.int64)
    start += words[chunks.START]
    heaps = [piece.body.heap for piece in pieces]
    heap_starts = offsets_of(np.array([len(heap) for heap in heaps], np.int64))
    heap_start = spread(heap_starts[:-1], np.int64)
    process = spread([source.process_numbers[piece.chunk.process] for piece in pieces], np.int32)
    tid = spread([piece.chunk.tid for piece in pieces], np.uint32)
    order = None
    if (start[again + 1 :] < start[again:-1]).any():
        order = np.concatenate([np.arange(again), again + np.argsort(start[again:], kind="stable")])
        words = words.take(order, axis=1)
        signature, process, tid = signature[order], process[order], tid[order]
        start, heap_start = start[order], heap_start[order]
    flags = words[chunks.OUTPUTS]
    frame = Frame(
        signatures=source.catalog.signatures,
        signature=signature,
        process=process,
        tid=tid,
        start=start,
        duration=words[chunks.DURATION].astype(np.int64),
        returned=flags & chunks.RETURNED != 0,
        failed=flags & (chunks.RETURNED | chunks.FAILED) == chunks.RETURNED | chunks.FAILED,
        hidden=flags & chunks.HIDDEN != 0,
        depth=(flags >> chunks.OFFSET_BITS).astype(np.uint8),
        inputs=heap_start + (words[chunks.INPUTS] & chunks.OFFSET_MASK),
        outputs=heap_start + (flags & chunks.OFFSET_MASK),
        heaps=heaps,
        unreturned=[],
        again=again,
    )

    heap_size = int(heap_starts[-1])
    added: dict[Chunk, int] = {}
    for row in np.flatnonzero(~frame.returned).tolist():  # a few for each chunk
        unsorted = row if order is None else order[row]
        number = int(np.searchsorted(offsets, unsorted, side="right")) - 1
        chunk, _, positions = pieces[number]
        position = int(positions[unsorted - offsets[number]])
        late = returns.find(chunk, position)
        if not late:
            frame.unreturned.append((row, chunk, position))
            continue
        if late.chunk not in added:
            added[late.chunk] = heap_size
            heaps.append(load(late.chunk).heap)
            heap_size += len(heaps[-1])
        frame.duration[row] = max(0, late.time - chunk.base - int(words[chunks.START, row]))
        frame.returned[row], frame.failed[row] = True, late.failed
        frame.outputs[row] = added[late.chunk] + late.outputs
    return frame
