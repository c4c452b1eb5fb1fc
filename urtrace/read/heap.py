"""The bytes of a frame's arguments. Every read stays inside them."""

import numpy as np
import pyarrow as pa

from urtrace.read.arrays import Array, copy_runs, offsets_of

WIDEST = 128  # of one read


class Heap:
    def __init__(self, parts: list[Array]) -> None:
        self._data = np.concatenate([*parts, np.zeros(WIDEST, np.uint8)])
        self.size = len(self._data) - WIDEST

    @property
    def data(self) -> Array:
        """With spare bytes, so that a word can be read anywhere."""
        return self._data

    def read(self, at: Array, dtype: str) -> Array:
        """The unaligned value at each position."""
        everywhere: Array = np.ndarray(self.size + 1, f"V{dtype[1:]}", self._data, strides=1)
        try:
            return everywhere[at].view(f"<{dtype}")
        except IndexError:
            return everywhere[np.minimum(at, self.size)].view(f"<{dtype}")

    def binary(self, at: Array, lengths: Array) -> pa.Array:
        offsets = offsets_of(lengths)
        data = np.empty(offsets[-1], np.uint8)
        copy_runs(data, offsets[:-1], self._data, at, lengths)
        offsets = offsets.astype(np.int32)
        buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
        return pa.Array.from_buffers(pa.binary(), len(at), buffers)


class Places:
    """Where a run of bytes starts in each of many calls. Gathering a whole run costs no more than
    gathering one value, so the first read copies `width` bytes of each for the later ones."""

    __slots__ = ("_copy", "_width", "heap", "starts")

    def __init__(self, heap: Heap, starts: Array, width: int = 0) -> None:
        self.heap, self.starts = heap, starts
        self._width = min(width, WIDEST) if width > 8 and len(starts) else 0
        self._copy: Array | None = None

    def read(self, offset: int, dtype: str) -> Array:
        if not 0 <= offset <= self._width - int(dtype[1:]):
            return self.heap.read(self.starts + offset if offset else self.starts, dtype)
        if self._copy is None:
            self._copy = self.heap.read(self.starts, f"V{self._width}")
        return np.ndarray(len(self._copy), f"<{dtype}", self._copy, offset, self._width).copy()

    def take(self, which: Array) -> "Places":
        places = Places(self.heap, self.starts.take(which), self._width)
        if self._copy is not None:  # it is denser than the heap
            places._copy = self._copy.take(which)
        return places
