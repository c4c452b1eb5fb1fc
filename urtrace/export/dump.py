"""Writes out the sources, IL, binaries and build logs that a trace holds."""

import os
from collections.abc import Iterator
from pathlib import Path

from urtrace.analysis.batch import batches
from urtrace.analysis.stored import content_table
from urtrace.errors import UrtraceError
from urtrace.read.source import Source

_SUFFIXES = {"source": ".cl", "log": ".txt"}
_MAGIC = {
    b"\x03\x02\x23\x07": ".spv",
    b"\x07\x23\x02\x03": ".spv",
    b"\x7fELF": ".elf",
    b"BC\xc0\xde": ".bc",
}


def dump(source: Source, directory: Path) -> Iterator[Path | UrtraceError]:
    """Each file as it is written, or why it was not. No part of a name is text from the program."""
    for row in content_table(batches(source, handles=False)).to_pylist():
        try:
            data = source.contents.read(row["hash"])
            call = "" if row["call"] is None else f"call{row['call']:06}-"
            suffix = _SUFFIXES.get(row["kind"]) or _MAGIC.get(data[:4], ".bin")
            yield _write(directory / f"{call}{row['kind']}-{row['hash'][:8]}{suffix}", data)
        except UrtraceError as error:
            yield error


def _write(path: Path, data: bytes) -> Path:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        if path.is_file() and path.stat().st_size == len(data) and path.read_bytes() == data:
            return path
        raise UrtraceError(f"{path} already holds something else, and is left as it is") from None
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
    except OSError:
        path.unlink()
        raise
    return path
