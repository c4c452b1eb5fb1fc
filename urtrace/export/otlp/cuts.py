"""The times at which a process's later traces begin.

They follow from counting spans, and a count can change while a program runs: the flight recorder
drops calls, and a stalled thread's call shows late. So cuts made then are kept in the trace.
"""

import contextlib
import os
from pathlib import Path

import numpy as np

from urtrace.read import files
from urtrace.read.arrays import ALWAYS, Array

_ENTRY = 16  # bytes: the time, and how many spans come before it
_MOST_BYTES = 1 << 28


class Cuts:
    def __init__(self, path: Path, *, keep: bool) -> None:
        self._path, self._keep = path, keep
        data = files.read(str(path), _MOST_BYTES)
        times, counts = np.frombuffer(data, "<i8", len(data) // _ENTRY * 2).reshape(-1, 2).T
        self.times: Array = np.maximum.accumulate(times)
        self.seen = int(times.max(initial=ALWAYS))  # up to this time, every cut is settled
        self.counted_from = self.seen  # and `count` spans come before that
        self.count = int(counts[-1].clip(0, 1 << 60)) if len(counts) else 0

    def add(self, times: Array, counts: Array, seen: int) -> None:
        if self._keep and len(times):
            # Two exports that run at once write the same bytes to the same place.
            with contextlib.suppress(OSError):
                self._write(np.stack([times, counts], axis=1).astype("<i8").tobytes())
        self.times, self.seen = np.r_[self.times, times], max(self.seen, seen)

    def _write(self, entries: bytes) -> None:
        self._keep = False  # unless it succeeds, since a gap would renumber the rest
        self._path.parent.mkdir(0o700, exist_ok=True)
        if not self._path.parent.is_symlink():  # a trace may be a stranger's
            flags = os.O_WRONLY | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK
            with open(os.open(self._path, flags, 0o600), "wb", buffering=0) as file:
                written = os.pwrite(file.fileno(), entries, len(self.times) * _ENTRY)
                self._keep = written == len(entries)
