"""Columns that store each distinct value once, so that each is formatted once.

Most columns of a trace hold few distinct values.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from urtrace.read.arrays import distinct
from urtrace.read.arrow import arrow

Integers: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
BYTES = pa.large_binary()
FEW = 32  # values, for which a loop costs less than Arrow's operations
_SAMPLE = 512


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
        if len(self.values) == 1:
            return Coded(self.values, self.codes[: len(rows)])
        used, codes = distinct(self.codes.take(rows), len(self.values))
        return Coded(self.values.take(arrow(used)), codes)

    def plain(self) -> pa.Array:
        return self.values.take(arrow(self.codes))

    def between(self, before: str | bytes, after: str | bytes = "") -> "Coded":
        return Coded(glue(before, self.values, after), self.codes)

    def or_else(self, text: str) -> "Coded":
        """The column with `text` in place of its nulls."""
        if not self.values.null_count:
            return self
        if len(self.values) <= FEW and self.values.type == BYTES:
            few = [text.encode() if value is None else value for value in self.values.to_pylist()]
            return Coded(pa.array(few, BYTES), self.codes)
        return Coded(pc.coalesce(self.values, literal(text)), self.codes)

    def only(self, keep: Mask) -> "Coded":
        """The column with nulls in the other rows."""
        if keep.all():
            return self
        if not keep.any():
            return constant(None, len(keep), self.values.type)
        values = pa.concat_arrays([self.values, pa.nulls(1, self.values.type)])
        return Coded(values, np.where(keep, self.codes, len(self.values)))


def coded(column: pa.Array | pa.ChunkedArray | Integers) -> Coded:
    """The distinct values of a column. Null is one of them."""
    array = arrow(column) if isinstance(column, np.ndarray) else flat(column)
    if pa.types.is_dictionary(array.type):
        values, codes = of_dictionary(array)
        used, codes = distinct(codes, len(values))
        return Coded(values if len(used) == len(values) else values.take(arrow(used)), codes)
    if len(array) and _is_constant(array):
        return Coded(array[:1], np.zeros(len(array), np.int32))
    encoded = array.dictionary_encode(null_encoding="encode")
    return Coded(encoded.dictionary, encoded.indices.to_numpy())


def of_dictionary(array: pa.DictionaryArray) -> Coded:
    """With any values that no row has."""
    values, indices = array.dictionary, array.indices
    indices = indices if indices.type == pa.int32() else indices.cast(pa.int32())
    if not array.null_count:
        return Coded(values, indices.to_numpy())
    return Coded(
        pa.concat_arrays([values, pa.nulls(1, values.type)]), numbers(indices, len(values))
    )


def coded_if_repeating(array: pa.Array) -> Coded:
    """Looking for repeats costs more than it saves in a column of counters or new handles."""
    if pa.types.is_dictionary(array.type) and len(array.dictionary) <= len(array):
        return of_dictionary(array)
    if len(array) < 4 * _SAMPLE or pa.types.is_dictionary(array.type):
        return coded(array)
    return coded(array) if len(coded(array[:_SAMPLE]).values) < _SAMPLE * 3 // 4 else as_is(array)


def _is_constant(array: pa.Array) -> bool:
    """Most columns of one function's calls are, and this costs far less than hashing."""
    if array.null_count or not pa.types.is_integer(array.type):
        return bool(array.null_count == len(array))
    values = array.to_numpy()
    return bool(values[0] == values[-1] and (values == values[0]).all())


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
    arrays = [part for part in parts if not isinstance(part, str | bytes)]
    if len(arrays) == 1 and len(arrays[0]) <= FEW and arrays[0].type == BYTES:
        before, after = _around(parts, arrays[0])
        few = [v if v is None else before + v + after for v in arrays[0].to_pylist()]
        return pa.array(few, BYTES)
    if len(arrays) == 1 and (width := _one_width(arrays[0])):
        return _in_frame(*_around(parts, arrays[0]), arrays[0], width)
    kept = (part for part in parts if len(part) or not isinstance(part, str | bytes))
    operands = [literal(p) if isinstance(p, str | bytes) else p for p in kept]
    return pc.binary_join_element_wise(*operands, literal(b""))


def _one_width(array: pa.Array) -> int:
    """Of a long array whose values are all as wide, as counters and hashes are. Else 0."""
    if len(array) < 4 * _SAMPLE or array.type != BYTES or array.null_count:
        return 0
    widths = np.diff(offsets_of(array))
    return int(widths[0]) if (widths == widths[0]).all() else 0


def _around(parts: Sequence[pa.Array | str | bytes], array: pa.Array) -> tuple[bytes, bytes]:
    """The text before the one array, and after it."""
    at = [part is array for part in parts].index(True)
    texts = [part.encode() if isinstance(part, str) else part for part in parts]
    return b"".join(texts[:at]), b"".join(texts[at + 1 :])


def _in_frame(before: bytes, after: bytes, array: pa.Array, width: int) -> pa.Array:
    rows = np.full(len(array), np.void(row := before + bytes(width) + after))
    holes = np.ndarray(len(array), f"V{width}", rows, len(before), len(row))
    holes[:] = np.frombuffer(data_of(array), f"V{width}")
    return from_rows(rows)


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


def scatter(
    parts: Iterable[tuple[Integers | Mask, Coded]], rows: int, kind: pa.DataType = BYTES
) -> Coded:
    """One column from parts that each fill some of its rows. The rest are null."""
    values, codes, first = [pa.nulls(1, kind)], np.zeros(rows, np.int32), 1
    for where, part in parts:
        codes[where] = part.codes + np.int32(first)
        values.append(part.values)
        first += len(part.values)
    return Coded(pa.concat_arrays(values), codes)
