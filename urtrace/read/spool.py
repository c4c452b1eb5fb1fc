"""Arrays in unnamed temporary files, so that memory does not grow with the trace."""

import os
import tempfile
import weakref
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from urtrace.read.arrays import Array


def unnamed_file(owner: object) -> int:
    """It is closed when its owner goes."""
    # /tmp is often memory.
    descriptor, path = tempfile.mkstemp(prefix="urtrace-", dir=os.environ.get("TMPDIR", "/var/tmp"))
    os.unlink(path)
    weakref.finalize(owner, os.close, descriptor).atexit = False
    return descriptor


class Spool:
    def __init__(self, dtype: DTypeLike) -> None:
        self._type, self._file = np.dtype(dtype), unnamed_file(self)

    def write(self, at: int, values: Array) -> None:
        data, at = np.ascontiguousarray(values, self._type).view(np.uint8), at * self._type.itemsize
        while len(data):
            written = os.pwrite(self._file, data.data, at)
            data, at = data[written:], at + written

    def read(self, start: int, stop: int) -> Array:
        values = np.empty(stop - start, self._type)
        data, at = values.view(np.uint8), start * self._type.itemsize
        while len(data) and (count := os.preadv(self._file, [data.data], at)):
            data, at = data[count:], at + count
        return values


class Stretch:
    """Some of a spool's values. In another process, it is an array of them."""

    def __init__(self, spool: Spool, start: int, stop: int) -> None:
        self._spool, self._places = spool, range(start, stop)

    def __getitem__(self, which: slice) -> Array:
        places = self._places[which]
        return self._spool.read(places.start, places.stop)

    def __reduce__(self) -> tuple[Any, ...]:
        return np.asarray, (self[:],)
