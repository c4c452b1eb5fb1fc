"""File access that a hostile trace cannot turn into a hang or a read of some other file."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple, Protocol


@contextmanager
def regular_file(path: str) -> Iterator[tuple[int, int]]:
    """A descriptor and the file's size. Links, pipes and devices raise OSError."""
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK | os.O_NOCTTY)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(f"{path} is not a regular file")
        yield descriptor, status.st_size
    finally:
        os.close(descriptor)


def read(path: str, limit: int, offset: int = 0) -> bytes:
    """Up to `limit` bytes, or none if the file cannot be read."""
    try:
        with regular_file(path) as (descriptor, size):
            return os.pread(descriptor, max(0, min(limit, size - offset)), offset)
    except OSError:
        return b""


def names(directory: str) -> list[str]:
    try:
        return sorted(os.listdir(directory))
    except (FileNotFoundError, NotADirectoryError):
        return []


class Files(Protocol):
    """A trace's files, by their paths inside it."""

    def read(self, name: str, limit: int, offset: int = 0) -> bytes | None:
        """None if it is missing or cannot be read."""

    def names(self, folder: str) -> list[str]: ...


class Directory(NamedTuple):
    path: str

    def read(self, name: str, limit: int, offset: int = 0) -> bytes | None:
        try:
            with regular_file(f"{self.path}/{name}"):
                return read(f"{self.path}/{name}", limit, offset)
        except (OSError, ValueError):
            return None

    def names(self, folder: str) -> list[str]:
        return names(f"{self.path}/{folder}")
