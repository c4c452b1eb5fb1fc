"""The bytes of a frame's arguments. Every read stays inside them."""

import numpy as np
import pyarrow as pa

from urtrace.read.arrays import Array, offsets_of, runs


class Heap:
    def __init__(self, parts: list[Array]) -> None:
        self._data = np.concatenate([*parts, np.zeros(8, np.uint8)])
        self.size = len(self._data) - 8

    @property
    def data(self) -> Array:
        """With 8 more bytes, so that a word can be read anywhere."""
        return self._data

    def read(self, at: Array, dtype: str) -> Array:
        """The unaligned value at each position."""
        everywhere: Array = np.ndarray(self.size + 1, f"V{dtype[1:]}", self._data, strides=1)
        try:
            return everywhere[at].view(f"<{dtype}")
        except IndexError:
            return everywhere[np.minimum(at, self.size)].view(f"<{dtype}")

    def integers(self, at: Array, size: int, signed: bool = False) -> Array:
        values = self.read(at, f"{'i' if signed else 'u'}{size}")
        return values.astype(np.int64 if signed else np.uint64, copy=False)

    def binary(self, at: Array, lengths: Array) -> pa.Array:
        offsets = offsets_of(lengths).astype(np.int32)
        if len(at) and (size := int(lengths[0])) in (1, 2, 4, 8) and (lengths == size).all():
            data = self.read(at, f"u{size}")
        else:
            data = self._data.take(runs(at, lengths), mode="clip")
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
        return pa.Array.from_buffers(pa.binary(), len(at), buffers)
