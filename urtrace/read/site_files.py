"""What the keys of a process's call sites stand for."""

import struct
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

from urtrace.read.files import Files

HEADER = struct.Struct("<QQi4H2H")
MAX_SIZE = 1 << 28
ENCODINGS = {1: "latin-1", 2: "utf-16-le", 4: "utf-32-le"}


class Site(NamedTuple):
    library: str
    build: str  # a build id in hex or, for a file that has none, SIZE:MTIME
    offset: int  # of the return address
    python_file: str
    python_line: int
    python_function: str


def read_sites(files: Files, process: str, start: int) -> Iterator[tuple[int, Site, int]]:
    """Each whole entry from `start` on: its key, its site, and where the next one starts."""
    data, at = files.read(f"sites/{process}", MAX_SIZE, start) or b"", 0
    while at + HEADER.size <= len(data):
        key, offset, line, *sizes, file_width, function_width = HEADER.unpack_from(data, at)
        at += HEADER.size
        if at + sum(sizes) > len(data) or not {file_width, function_width} <= ENCODINGS.keys():
            return
        encodings = "utf-8", "utf-8", ENCODINGS[file_width], ENCODINGS[function_width]
        edges = list(accumulate(sizes, initial=at))
        library, build, file, function = (
            data[begin:end].decode(encoding, errors="backslashreplace")
            for (begin, end), encoding in zip(pairwise(edges), encodings, strict=True)
        )
        at = edges[-1]
        yield key, Site(library, build, offset, file, line, function), start + at
