"""The calls of one stretch of time as columns, hidden ones included."""

from collections.abc import Callable
from functools import cached_property
from itertools import groupby, pairwise
from typing import NamedTuple

import numpy as np

from urtrace.errors import UrtraceError
from urtrace.read import chunks
from urtrace.read.arrays import NEVER, Array, offsets_of, stable_order
from urtrace.read.chunks import Body, Chunk
from urtrace.read.counters import Counters
from urtrace.read.heap import Heap, Places
from urtrace.read.returns import LateReturns
from urtrace.read.signatures import UNKNOWN, Signature
from urtrace.read.source import Source
from urtrace.spec import layout, model

_STATUS_SIZE = 4  # before the outputs of a call that failed
_POINTER_ROOM = 18  # a guess at what a pointer adds to a call's values
_LOW_HALF = 2**32 - 1
_MOST_BYTES = 2**31 - 2 * chunks.MAX_HEAP


class CallPlaces(NamedTuple):
    inputs: Places
    outputs: Places
    returned: Array  # which of the calls have outputs


class Piece(NamedTuple):
    """A run of a chunk's records. Not all of them need be calls."""

    chunk: Chunk
    body: Body
    first: int  # the position in the chunk of the first of them
    records: Array
    trimmed: bool = False  # whether the body has lost the other records and their values

    @classmethod
    def single(cls, chunk: Chunk, body: Body, position: int) -> "Piece":
        return cls(chunk, body, position, body.records[position : position + 1])

    def split(self, count: int) -> tuple["Piece", "Piece"]:
        head = self._replace(records=self.records[:count])
        return head, self._replace(records=self.records[count:], first=self.first + count)


class Frame:
    # Set by the stream, which knows the frames before and after.
    serial: Array  # like `id`, but hidden calls are counted too
    id: Array  # NONE if hidden
    horizon: int  # the calls of later frames start no earlier
    counters: Counters

    def __init__(self, source: Source, pieces: list[Piece], again: int) -> None:
        """Merges the pieces by time. The first `again` are single calls that were in an earlier
        frame, where they had not returned."""
        self.source = source
        self.signatures = source.catalog.signatures
        self.again = again
        self._pieces = pieces
        self._processes = [source.process_numbers[piece.chunk.process] for piece in pieces]
        self._lanes = [source.lane_numbers[p.chunk.process, p.chunk.lane] for p in pieces]
        self._counts = np.array([len(piece.records) for piece in pieces], np.int64)
        self._order: Array | None = None  # of each row, its place among the pieces' records
        records = np.concatenate([np.empty((0, 4), np.uint32), *(p.records for p in pieces)])
        start = self._spread([source.start_of(piece.chunk) for piece in pieces], np.int64)
        start += records[:, chunks.START]
        signature = _signatures(source, pieces, records)
        is_call = signature >= 0
        self._dropped = np.flatnonzero(~is_call)  # late returns, and what cannot be read
        unknown = records[self._dropped[signature[self._dropped] == UNKNOWN], chunks.OUTPUTS]
        self.undescribed = int(np.count_nonzero(unknown & chunks.HIDDEN == 0))
        if (start[again + 1 :] < start[again:-1]).any():
            order = np.argsort(start[again:], kind="stable")
            order = np.append(np.arange(again), order + again) if again else order
            self._order = order.compress(is_call.take(order)) if len(self._dropped) else order
        elif len(self._dropped):
            self._order = np.flatnonzero(is_call)
        if self._order is not None:
            records, start, signature = (
                column.take(self._order, axis=0) for column in (records, start, signature)
            )
        self._records = records
        self.start: Array = start
        self.signature: Array = signature
        self.duration: Array = records[:, chunks.DURATION].astype(np.int64)
        flags = records[:, chunks.OUTPUTS] >> chunks.OFFSET_BITS
        self.depth: Array = flags.astype(np.uint8)
        self.returned, self.failed, self.hidden = (
            flags & (bit >> chunks.OFFSET_BITS) != 0
            for bit in (chunks.RETURNED, chunks.FAILED, chunks.HIDDEN)
        )
        self.failed &= self.returned
        self._heaps = [piece.body.heap for piece in pieces]
        self._late_outputs: dict[int, tuple[int, int]] = {}  # by row: which heap, and where in it
        self._places: dict[tuple[Signature, bool], tuple[Array, CallPlaces]] = {}
        self.unreturned: list[tuple[int, Chunk, int]] = []  # row, chunk, position there

    def __len__(self) -> int:
        return len(self.start)

    def add_late_returns(self, returns: LateReturns, load: Callable[[Chunk], Body]) -> None:
        rows = np.flatnonzero(~self.returned)  # a few for each chunk
        heaps = {p.chunk: number for number, p in enumerate(self._pieces) if not p.trimmed}
        for row, number, position in np.stack([rows, *self._origins(rows)]).T.tolist():
            chunk = self._pieces[number].chunk
            late = returns.find(chunk, position)
            if not late:
                self.unreturned.append((row, chunk, position))
                continue
            if late.chunk not in heaps:
                heaps[late.chunk] = len(self._heaps)
                self._heaps.append(load(late.chunk).heap)
            began = chunk.base + int(self._records[row, chunks.START])
            self.duration[row] = max(0, late.time - began)
            self.returned[row], self.failed[row] = True, late.failed
            self._late_outputs[row] = heaps[late.chunk], late.outputs

    @property
    def last(self) -> bool:
        return self.horizon == NEVER

    @cached_property
    def end(self) -> Array:
        end: Array = self.start + self.duration
        end[[row for row, *_ in self.unreturned]] = NEVER
        return end

    @cached_property
    def process(self) -> Array:
        return self._spread(self._processes, np.int32)

    @cached_property
    def tid(self) -> Array:
        return self._spread([piece.chunk.tid for piece in self._pieces], np.uint32)

    @cached_property
    def lane(self) -> Array:
        """A number that is the lane's own in the whole trace."""
        return self._spread(self._lanes, np.int32)

    @cached_property
    def by_lane(self) -> Array:
        """The rows of one lane after another."""
        return stable_order(self.lane)

    @cached_property
    def place_by_lane(self) -> Array:
        """Where each row is in `by_lane`."""
        places = np.empty(len(self), np.int32)
        places[self.by_lane] = np.arange(len(self), dtype=np.int32)
        return places

    def in_lanes(self, rows: Array | slice = slice(None)) -> tuple[Array, Array]:
        """For each call, its lane's number within its process, and its record's index there."""
        piece, position = self._origins(rows)
        lanes = np.array([p.chunk.lane for p in self._pieces], np.int64)
        bases = np.array([p.chunk.first % 2**62 for p in self._pieces], np.int64)
        return lanes.take(piece), bases.take(piece) + position

    def _origins(self, rows: Array | slice) -> tuple[Array, Array]:
        """The piece of each of these rows, and its position in that piece's chunk."""
        places = (np.arange(len(self)) if self._order is None else self._order)[rows]
        offsets = offsets_of(self._counts)
        if len(places) * 32 < len(self):
            piece = np.searchsorted(offsets, places, side="right") - 1
        else:
            piece = np.repeat(np.arange(len(self._pieces)), self._counts).take(places)
        shifts = np.array([p.first for p in self._pieces], np.int64) - offsets[:-1]
        return piece, places + shifts.take(piece)

    @cached_property
    def heap(self) -> Heap:
        return Heap(self._heaps)

    def inputs(self, rows: Array) -> Array:
        """Positions in the heap."""
        positions: Array = self._values.take(rows) & _LOW_HALF
        return positions

    def outputs(self, rows: Array) -> Array:
        """Those of a call that failed begin with its status."""
        after_status = self._values.take(rows) >> 32
        positions: Array = after_status - self.failed.take(rows) * _STATUS_SIZE
        return positions

    def into_chunk(self, rows: Array) -> Array:
        """How long after its chunk's base time each of these calls starts."""
        times: Array = self._records[:, chunks.START][rows]
        return times

    def other_inputs(self) -> Array:
        """Where the heap has the inputs of records that are not rows of this frame."""
        found, offsets = [self._heap_starts], offsets_of(self._counts)
        dropped = np.split(self._dropped, np.searchsorted(self._dropped, offsets[1:]))
        for piece, start, offset, inside in zip(
            self._pieces, self._heap_starts, offsets, dropped, strict=False
        ):
            if not piece.trimmed and piece.body.intact is None:
                inputs, end = piece.body.records[:, chunks.INPUTS], piece.first + len(piece.records)
                others = inputs[: piece.first], inputs[inside - offset + piece.first], inputs[end:]
                found.append(start + (np.concatenate(others) & chunks.OFFSET_MASK))
        return np.concatenate(found)

    def statuses(self, failed: Array) -> Array:
        """The status code of each of these rows."""
        return self.heap.read(self.outputs(failed), "i4")

    def places_of(self, signature: Signature, rows: Array) -> CallPlaces:
        """Kept for all the signature's calls, and for the latest selection of them."""
        key = signature, any(rows is every for every in self._rows.values())
        if (known := self._places.get(key)) and known[0] is rows:
            return known[1]
        values = self._values.take(rows)
        places = CallPlaces(
            Places(self.heap, values & _LOW_HALF, _likely_size(signature.inputs)),
            Places(self.heap, values >> 32, _likely_size(signature.outputs)),
            np.flatnonzero(self.returned.take(rows)) if self.unreturned else np.arange(len(rows)),
        )
        self._places[key] = rows, places
        return places

    @cached_property
    def _values(self) -> Array:
        """Where each call's inputs are, and above that its outputs: one cache miss gets both."""
        if self._heap_starts[-1] > _MOST_BYTES:
            raise UrtraceError(
                "calls made at one time have over 2 GiB of values: read fewer processes"
            )
        both = self._heap_starts[: len(self._pieces)] * (1 << 32 | 1)
        values = self._spread(both.tolist(), np.int64)
        values += self._records.view(np.int64)[:, 1] & chunks.OFFSET_MASK * (1 << 32 | 1)
        for row, (heap, offset) in self._late_outputs.items():
            values[row] = self._heap_starts[heap] + offset << 32 | values[row] & _LOW_HALF
        values[np.flatnonzero(self.failed)] += _STATUS_SIZE << 32
        return values

    @cached_property
    def calls_by_signature(self) -> Array:
        return np.bincount(self.signature, minlength=len(self.signatures))

    @cached_property
    def called(self) -> list[int]:
        """The signatures that occur."""
        return list(np.flatnonzero(self.calls_by_signature).tolist())

    @cached_property
    def hidden_by_signature(self) -> Array:
        return np.bincount(self.signature.compress(self.hidden), minlength=len(self.signatures))

    @property
    def shown_called(self) -> list[int]:
        """The signatures that occur in calls that are not hidden."""
        return list(np.flatnonzero(self.calls_by_signature > self.hidden_by_signature).tolist())

    @cached_property
    def _rows(self) -> dict[int, Array]:
        if len(self.called) == 1:
            return {self.called[0]: np.arange(len(self))}
        codes = np.cumsum(self.calls_by_signature > 0, dtype=np.min_scalar_type(len(self.called)))
        order = np.argsort(codes.take(self.signature), kind="stable")  # by radix, a pass a byte
        ends = offsets_of(self.calls_by_signature[self.called]).tolist()
        return {n: order[a:b] for n, (a, b) in zip(self.called, pairwise(ends), strict=True)}

    def groups(self, wanted: Callable[[Signature], object]) -> list[tuple[Signature, Array]]:
        """The rows of each wanted signature that occurs."""
        numbers = [number for number in self.called if wanted(self.signatures[number])]
        return [(self.signatures[number], self._rows[number]) for number in numbers]

    @cached_property
    def _heap_starts(self) -> Array:
        return offsets_of(np.array([len(heap) for heap in self._heaps], np.int64))

    def _spread(self, values: list[int], dtype: type) -> Array:
        """From a value for each piece to one for each row."""
        if values and min(values) == max(values):
            length = self._counts.sum() if self._order is None else len(self._order)
            return np.full(length, values[0], dtype)
        spread: Array = np.repeat(np.array(values, dtype), self._counts)
        return spread if self._order is None else spread.take(self._order)


def _signatures(source: Source, pieces: list[Piece], records: Array) -> Array:
    """Negative for a record that is no call. Most processes number their functions alike."""
    numbers = records[:, chunks.INPUTS] >> chunks.OFFSET_BITS
    found = np.empty(len(records), np.intp)
    tables, end = source.function_tables, 0
    for _, group in groupby(pieces, lambda piece: id(tables[piece.chunk.process])):
        alike = list(group)
        span = slice(end, end := end + sum(len(piece.records) for piece in alike))
        tables[alike[0].chunk.process].take(numbers[span], out=found[span], mode="clip")
    return found


def _likely_size(part: layout.Part) -> int:
    followed = model.Pointer | model.Choice
    return part.size + _POINTER_ROOM * sum(isinstance(p.shape, followed) for p, _ in part.slots)
