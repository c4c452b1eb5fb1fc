"""Columns in unnamed temporary files, so that memory does not grow with the trace."""

import mmap
import os
from collections.abc import Iterator

import numpy as np
from numpy.typing import DTypeLike

from urtrace.read.arrays import Array, split_by
from urtrace.read.spool import unnamed_file

PAGE = 1 << 16
BLOCK = 4 * PAGE  # rows that a scan holds at once


class Store:
    """One thread appends while any number read."""

    def __init__(self, *searched: str, **columns: DTypeLike) -> None:
        """Each page knows its least and greatest value of the `searched` columns."""
        self._types = {name: np.dtype(dtype) for name, dtype in columns.items()}
        self._files = {name: unnamed_file(self) for name in columns}
        self._bounds: dict[str, list[tuple[int, int]]] = {name: [] for name in searched}
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def append(self, **columns: Array) -> None:
        for name, dtype in self._types.items():
            data = np.ascontiguousarray(columns[name], dtype.base).reshape(-1).view(np.uint8)
            while len(data):
                data = data[os.write(self._files[name], data.data) :]
        self._length += len(columns[name])
        for name, bounds in self._bounds.items():
            for page in range(len(bounds), self._length // PAGE):
                values = self.read(name, slice(page * PAGE, (page + 1) * PAGE))
                bounds.append((int(values.min()), int(values.max())))

    def read(self, name: str, rows: slice) -> Array:
        """A view of the file, which leaves memory with the last reference to it."""
        dtype = self._types[name]
        begin, end, _ = rows.indices(self._length)
        if begin >= end:
            return np.empty(0, dtype)
        skipped = begin * dtype.itemsize % mmap.ALLOCATIONGRANULARITY
        size, offset = (end - begin) * dtype.itemsize + skipped, begin * dtype.itemsize - skipped
        return np.frombuffer(mmap.mmap(self._files[name], size, offset=offset), dtype, -1, skipped)

    def take(self, name: str, positions: Array) -> Array:
        values = np.empty(len(positions), self._types[name])
        for view, which in self._blocks_with(name, positions):
            values[which] = view[positions[which] % BLOCK]
        return values

    def put(self, name: str, positions: Array, values: Array) -> None:
        for view, which in self._blocks_with(name, positions):
            view[positions[which] % BLOCK] = values[which]

    def row(self, position: int) -> dict[str, int]:
        at = slice(position, position + 1)
        return {name: self.read(name, at)[0].tolist() for name in self._types}

    def blocks(self, rows: slice = slice(None)) -> list[slice]:
        begin, end, _ = rows.indices(self._length)
        return [slice(at, min(at + BLOCK, end)) for at in range(begin, end, BLOCK)]

    def find(self, name: str, value: int) -> Iterator[Array]:
        """The positions that hold a value, some at a time."""
        bounds = self._bounds.get(name, [])
        for page in range(-(-self._length // PAGE)):
            if page >= len(bounds) or bounds[page][0] <= value <= bounds[page][1]:
                values = self.read(name, slice(page * PAGE, (page + 1) * PAGE))
                yield np.flatnonzero(values == value) + page * PAGE

    def find_all(self, name: str, value: int) -> Array:
        return np.concatenate([np.empty(0, np.int64), *self.find(name, value)])

    def _blocks_with(self, name: str, positions: Array) -> Iterator[tuple[Array, Array]]:
        for block, which in split_by(positions // BLOCK):
            yield self.read(name, slice(block * BLOCK, (block + 1) * BLOCK)), which
