"""Rows of bytes, assembled from columns with no loop over rows.

Most columns of a trace hold few distinct values. So each distinct value is formatted once, and a
row's pieces are copied once, when the whole row is put together.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Integers: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
BYTES = pa.large_binary()
_BLOCK = 8192  # rows put together at a time, so that they are still in the cache when written


class Coded(NamedTuple):
    """A column whose row i is `values[codes[i]]`."""

    values: pa.Array
    codes: Integers

    def map(self, convert: Callable[[pa.Array], pa.Array]) -> "Coded":
        return Coded(convert(self.values), self.codes)

    def take(self, rows: Integers | Mask) -> "Coded":
        return Coded(self.values, self.codes[rows])

    def select(self, rows: Integers) -> "Coded":
        """As `take`, and without the values that those rows do not have."""
        return coded(self.codes[rows]).map(self.values.take)

    def plain(self) -> pa.Array:
        return self.values.take(self.codes)

    def between(self, before: str, after: str = "") -> "Coded":
        return Coded(glue(before, self.values, after), self.codes)

    def or_else(self, text: str) -> "Coded":
        """The column with `text` in place of its nulls."""
        if not self.values.null_count:
            return self
        return Coded(pc.coalesce(self.values, literal(text)), self.codes)

    def only(self, keep: Mask) -> "Coded":
        """The column with nulls in the other rows."""
        if keep.all():
            return self
        values = pa.concat_arrays([self.values, pa.nulls(1, self.values.type)])
        return Coded(values, np.where(keep, self.codes, len(self.values)))


Piece: TypeAlias = Coded | str | bytes


def coded(column: pa.Array | pa.ChunkedArray | Integers) -> Coded:
    """The distinct values of a column. Null is one of them."""
    array = pa.array(column) if isinstance(column, np.ndarray) else flat(column)
    if pa.types.is_dictionary(array.type):
        return coded(array.indices).map(array.dictionary.take)
    encoded = array.dictionary_encode(null_encoding="encode")
    return Coded(encoded.dictionary, encoded.indices.to_numpy())


def as_is(values: pa.Array) -> Coded:
    """A column whose values seldom repeat."""
    return Coded(values, np.arange(len(values), dtype=np.int32))


def constant(value: object, rows: int, kind: pa.DataType = BYTES) -> Coded:
    return Coded(pa.array([value], kind), np.zeros(rows, np.int32))


def flat(column: pa.Array | pa.ChunkedArray) -> pa.Array:
    if isinstance(column, pa.ChunkedArray):
        return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    return column


def numbers(column: pa.Array | pa.ChunkedArray, null: int = 0) -> NDArray[Any]:
    array = flat(column)
    return np.asarray((array.fill_null(null) if array.null_count else array).to_numpy(False))


def present(column: pa.Array | pa.ChunkedArray) -> Mask:
    return numbers(column.is_valid())


def literal(text: str | bytes) -> pa.Scalar:
    return pa.scalar(text, BYTES)


def glue(*parts: pa.Array | str | bytes) -> pa.Array:
    """Joins arrays element by element. A null in any gives null."""
    operands = [literal(p) if isinstance(p, str | bytes) else p for p in parts]
    return pc.binary_join_element_wise(*operands, literal(b""))


def from_buffer(data: bytes | NDArray[Any], offsets: Integers) -> pa.Array:
    buffers = [None, pa.py_buffer(offsets.astype(np.int64)), pa.py_buffer(data)]
    return pa.Array.from_buffers(BYTES, len(offsets) - 1, buffers)


def from_rows(matrix: NDArray[Any]) -> pa.Array:
    """The bytes of each row of a numpy array."""
    data = np.ascontiguousarray(matrix).reshape(-1).view(np.uint8)
    return from_buffer(data, np.arange(len(matrix) + 1) * (len(data) // max(len(matrix), 1)))


def offsets_of(array: pa.Array) -> Integers:
    return np.frombuffer(array.buffers()[1], np.int64, len(array) + 1, 8 * array.offset)


def data_of(array: pa.Array) -> memoryview:
    """The bytes of all rows, back to back."""
    offsets = offsets_of(array)
    return memoryview(array.buffers()[2])[offsets[0] : offsets[-1]]


def lengths(column: Coded) -> Integers:
    return numbers(pc.binary_length(column.values)).take(column.codes)


def scatter(
    parts: Iterable[tuple[Integers | Mask, Coded]], rows: int, kind: pa.DataType = BYTES
) -> Coded:
    """One column from parts that each fill some of its rows. The rest are null."""
    values, codes, first = [pa.nulls(1, kind)], np.zeros(rows, np.int32), 1
    for where, part in parts:
        codes[where] = part.codes + first
        values.append(part.values)
        first += len(part.values)
    return Coded(pa.concat_arrays(values), codes)


def join_lists(items: Coded, offsets: Integers, separator: str) -> Coded:
    """Row i joins the items from `offsets[i]` up to `offsets[i + 1]`."""
    lists = pa.LargeListArray.from_arrays(pa.array(offsets, pa.int64()), items.plain())
    return coded(pc.binary_join(lists, literal(separator)))


def join(pieces: Sequence[Piece], rows: int) -> Coded:
    """Each row's pieces, one after another. A null piece is left out."""
    folded = _fold(pieces, rows)
    if len(folded) == 1:
        return folded[0].or_else("")
    return as_is(next(_gather(folded, rows, max(rows, 1))))


def join_in_blocks(pieces: Sequence[Piece], rows: int) -> Iterator[pa.Array]:
    """As `join`, a few thousand rows at a time."""
    return _gather(_fold(pieces, rows), rows, _BLOCK)


def interleave(parts: Sequence[tuple[Integers, Coded]]) -> Iterator[pa.Array]:
    """The rows of several columns in blocks, in the order of the times that come with them."""
    order = np.argsort(np.concatenate([times for times, _ in parts]), kind="stable")
    ends = np.cumsum([len(times) for times, _ in parts])
    places = np.split(np.arange(len(order)), ends[:-1])
    merged = scatter(zip(places, (column for _, column in parts), strict=True), len(order))
    return join_in_blocks([merged.take(order)], len(order))


def _fold(pieces: Sequence[Piece], rows: int) -> list[Coded]:
    """Makes one piece of neighbours that have far fewer pairs of values than there are rows."""
    folded: list[Coded] = []
    text = b""  # what every row has next
    for piece in pieces:
        if not isinstance(piece, Coded):
            text += piece.encode() if isinstance(piece, str) else piece
        elif len(piece.values) == 1:
            text += piece.values[0].as_py() or b""
        else:
            if text:
                _append(folded, constant(text, rows))
            _append(folded, piece)
            text = b""
    if text or not folded:
        _append(folded, constant(text, rows))
    return folded


def _append(folded: list[Coded], right: Coded) -> None:
    width = len(right.values)
    if not folded or not 0 < len(folded[-1].values) * width <= len(right.codes) // 32:
        folded.append(right)
        return
    left, right = folded.pop().or_else(""), right.or_else("")
    first, second = np.divmod(np.arange(len(left.values) * width), width)
    pairs = glue(left.values.take(first), right.values.take(second))
    folded.append(Coded(pairs, left.codes * width + right.codes))


def _gather(pieces: list[Coded], rows: int, block: int) -> Iterator[pa.Array]:
    values = pa.concat_arrays([piece.values for piece in pieces])
    firsts = np.cumsum([0, *(len(piece.values) for piece in pieces)])
    for start in range(0, max(rows, 1), block):
        order = np.empty((min(block, rows - start), len(pieces)), np.int32)
        for position, piece in enumerate(pieces):
            order[:, position] = piece.codes[start : start + block] + firsts[position]
        taken = values.take(order.reshape(-1))
        yield from_buffer(taken.buffers()[2], offsets_of(taken)[:: len(pieces)])
