"""From an offset in a binary to a function, file and line, with binutils."""

import os
import re
import shutil
import subprocess
from typing import NamedTuple

from urtrace.analysis.demangle import demangle
from urtrace.read import files

SECONDS = 60
# Code that was inlined from these is the runtime's or the language's, not the user's.
_HEADERS = re.compile(r"/include/(.*/)?(sycl|CL|hip|c\+\+)/")
_BUILD_ID = re.compile(r"Build ID: ([0-9a-f]+)")


class Symbol(NamedTuple):
    function: str | None = None
    file: str | None = None
    line: int | None = None


def symbolise(library: str, build: str, offsets: list[int]) -> list[Symbol]:
    """For return addresses. Nothing is known of a file that is gone or was rebuilt."""
    unknown = [Symbol()] * len(offsets)
    if not _is_same_build(library, build):
        return unknown
    # A return address may already belong to the next line.
    addresses = "".join(f"{max(offset - 1, 0):#x}\n" for offset in offsets)
    answer = _ask("addr2line", "-a", "-f", "-i", "-e", library, given=addresses)
    found = [_choose(part.splitlines()) for part in re.split(r"(?m)^0x[0-9a-f]+\n", answer)[1:]]
    if len(found) != len(offsets):
        return unknown
    names = demangle([symbol.function or "" for symbol in found])
    return [s._replace(function=name or None) for s, name in zip(found, names, strict=True)]


def _choose(lines: list[str]) -> Symbol:
    """Of the frames inlined at one address, the innermost that is the user's."""
    frames = []
    for function, place in zip(lines[::2], lines[1::2], strict=False):
        located = re.fullmatch(r"(.+):([1-9]\d{0,8})( \(discriminator \d+\))?", place)
        name = None if function == "??" else function
        frames.append(Symbol(name, located[1], int(located[2])) if located else Symbol(name))
    own = [frame for frame in frames if not _HEADERS.search(frame.file or "")]
    return (own or frames or [Symbol()])[0]


def _is_same_build(library: str, build: str) -> bool:
    if not os.path.isabs(library) or "\0" in library or files.read(library, 4) != b"\x7fELF":
        return False
    if ":" in build:
        status = os.stat(library)
        return build == f"{status.st_size}:{status.st_mtime_ns}"
    found = _BUILD_ID.search(_ask("readelf", "--notes", "--wide", library))
    return bool(build and found and found[1].startswith(build))


def _ask(tool: str, *arguments: str, given: str = "") -> str:
    if not (path := shutil.which(tool)):
        return ""
    # Without DEBUGINFOD_URLS, so that opening a trace asks nothing of the network.
    try:
        done = subprocess.run(
            [path, *arguments],
            input=given.encode(),
            capture_output=True,
            timeout=SECONDS,
            env={"LC_ALL": "C"},
            check=False,
        )
    except subprocess.TimeoutExpired:
        return ""
    return done.stdout.decode(errors="backslashreplace")
