"""Arrow arrays from numpy and back.

pyarrow's own conversions import pandas, which takes longer than printing a small trace.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from urtrace.read.arrays import NONE, Array, lookup, offsets_of


def arrow(values: Array, null: Array | None = None) -> pa.Array:
    valid = _bits(~null) if null is not None and null.any() else None
    data = _bits(values) if values.dtype == bool else pa.py_buffer(np.ascontiguousarray(values))
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), [valid, data])


def positions(values: Array) -> pa.Array:
    """Ids or positions, with null for NONE."""
    return arrow(values, values < 0)


def texts(strings: list[str]) -> pa.Array:
    encoded = [string.encode() for string in strings]
    offsets = offsets_of(np.fromiter(map(len, encoded), np.int64)).astype(np.int32)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.string(), len(strings), buffers)


def numbers(array: pa.Array) -> Array:
    """An array of integers with no nulls."""
    return np.from_dlpack(array)


def index_in(known: Array, values: Array) -> Array:
    """The first position of each value among those known, or NONE."""
    if len(values) * 16 < len(known):  # hash the smaller side
        shared = np.flatnonzero(_index_in(values, known) >= 0)
        return lookup(shared, _index_in(known[shared], values))
    return _index_in(known, values)


def _index_in(known: Array, values: Array) -> Array:
    none = arrow(np.array([NONE], np.int32))[0]
    return numbers(pc.coalesce(pc.index_in(arrow(values), arrow(known)), none))


def _bits(values: Array) -> pa.Buffer:
    return pa.py_buffer(np.packbits(values, bitorder="little"))
