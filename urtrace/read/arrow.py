"""Arrow arrays from numpy and back."""

import sys

import numpy as np
import pyarrow as pa

from urtrace.read.arrays import Array


class _NoPandas:
    def find_spec(self, name: str, *_: object) -> None:
        if name == "pandas":
            raise ImportError(name)


# Arrow imports pandas when it makes its first array, which takes as long as the rest of a short
# command. If that fails, it stops recognising a Series, so only our own processes may make it fail.
if "urtrace.cli" in sys.modules:
    # New lists: another thread may be going through the old one, and would skip a finder.
    sys.meta_path = [_finder := _NoPandas(), *sys.meta_path]
    try:
        pa.array([0])
    finally:
        sys.meta_path = [finder for finder in sys.meta_path if finder is not _finder]


def arrow(values: Array, null: Array | None = None) -> pa.Array:
    """As `pa.array`, which takes ten times as long over a mask or booleans."""
    valid = _bits(~null) if null is not None and null.any() else None
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [valid, data])


def positions(values: Array) -> pa.Array:
    """Ids or positions, with null for NONE."""
    return arrow(values, values < 0)


def texts(strings: list[str]) -> pa.Array:
    return pa.array(strings, pa.string())


def numbers(array: pa.Array) -> Array:
    """An array of integers with no nulls."""
    return np.from_dlpack(array)


def with_codes(names: pa.Array, codes: Array) -> pa.DictionaryArray:
    """Null for NONE."""
    return pa.DictionaryArray.from_arrays(positions(codes), names, safe=False)


def joined(pieces: pa.Array, order: Array, bounds: Array | slice) -> pa.Array:
    """Takes the pieces in this order, and makes one value of those between each two bounds.
    That takes half as long as joining columns element by element."""
    _, offsets, data = pieces.take(arrow(order)).buffers()
    width = np.int64 if pieces.type == pa.large_binary() else np.int32
    edges = np.ascontiguousarray(np.frombuffer(offsets, width, len(order) + 1)[bounds])
    return pa.Array.from_buffers(pieces.type, len(edges) - 1, [None, pa.py_buffer(edges), data])


def _bits(values: Array) -> pa.Buffer:
    return pa.py_buffer(np.packbits(values, bitorder="little"))
