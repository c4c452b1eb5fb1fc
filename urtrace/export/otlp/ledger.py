"""Which spans an endpoint has acknowledged, so that an interrupted export can resume.

A span is a bit, at the place of its record in the trace, so it does not matter how the next export
cuts its batches. Bits are only ever set: a write that a kill cuts short costs repeats, no loss.
"""

import contextlib
import fcntl
import os
import struct
from collections.abc import Iterator
from hashlib import blake2b
from pathlib import Path

import numpy as np

from urtrace.errors import UrtraceError
from urtrace.export.columns import Integers, Mask, coded
from urtrace.read.arrays import Array, split_by

_PAGE_BITS = 15
_HEAD = struct.Struct("<qq")  # the process's seed, and the page's number
_BYTES = 1 << _PAGE_BITS - 3
_ENTRY = _HEAD.size + _BYTES


class Ledger:
    def __init__(self, trace: Path, endpoint: str, *, from_start: bool) -> None:
        self.path, self._descriptor = _open(trace, endpoint)
        self._places: dict[tuple[int, int], int] = {}
        if self.path:
            size = 0 if from_start else os.fstat(self._descriptor).st_size
            os.ftruncate(self._descriptor, size - size % _ENTRY)
            for place in range(0, size - size % _ENTRY, _ENTRY):
                self._places[_HEAD.unpack(os.pread(self._descriptor, _HEAD.size, place))] = place
        self._end = os.fstat(self._descriptor).st_size if self.path else 0
        self.resumes = bool(self._places)

    def has(self, seed: int, keys: Integers) -> Mask:
        found = np.zeros(len(keys), bool)
        for page, rows, bits in _pages(keys):
            found[rows] = self._read(seed, page)[bits]
        return found

    def add(self, seed: int, keys: Integers) -> None:
        for page, _, bits in _pages(keys) if self.path else ():
            flags = self._read(seed, page)
            flags[bits] = True
            entry = _HEAD.pack(seed, page) + np.packbits(flags).tobytes()
            place = self._places.get((seed, page), self._end)
            with contextlib.suppress(OSError):  # a full disk must not stop the export
                if os.pwrite(self._descriptor, entry, place) == _ENTRY:
                    self._places[seed, page], self._end = place, max(self._end, place + _ENTRY)

    def close(self, *, finished: bool) -> None:
        if self.path:
            if finished or not self._places:
                with contextlib.suppress(OSError):
                    self.path.unlink()
                    self.path.parent.rmdir()
            os.close(self._descriptor)

    def _read(self, seed: int, page: int) -> Mask:
        place = self._places.get((seed, page))
        data = b"" if place is None else os.pread(self._descriptor, _BYTES, place + _HEAD.size)
        return np.unpackbits(np.frombuffer(data.ljust(_BYTES, b"\0"), np.uint8)).view(bool)


def _pages(keys: Integers) -> Iterator[tuple[int, Array, Array]]:
    pages, bits = coded(keys >> _PAGE_BITS), keys & (1 << _PAGE_BITS) - 1
    numbers = pages.values.to_pylist()
    for code, rows in split_by(pages.codes):
        yield numbers[code], rows, bits[rows]


def _open(trace: Path, endpoint: str) -> tuple[Path | None, int]:
    """In the trace, or else in the user's state directory. None if neither can be written."""
    state = Path(os.environ.get("XDG_STATE_HOME") or os.path.expanduser("~/.local/state"))
    choices = {trace: endpoint, state / "urtrace": f"{trace.resolve()} {endpoint}"}
    for home, name in choices.items():
        path = home / "exports" / blake2b(ascii(name).encode(), digest_size=8).hexdigest()
        try:
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            if home == trace and path.parent.is_symlink():  # a trace may be a stranger's
                continue
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
        except OSError:
            continue
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            os.close(descriptor)
            raise UrtraceError("another urtrace is sending this trace to that endpoint") from None
        except OSError:
            pass  # some cluster file systems have no locks
        return path, descriptor
    return None, -1
