"""Writes a trace as one file."""

import zlib
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import BinaryIO

import msgspec
import pyarrow as pa

from urtrace.read import chunks, pack, process
from urtrace.read.chunks import Chunk
from urtrace.read.contents import HASH, MAX_CONTENT
from urtrace.read.site_files import MAX_SIZE as MAX_SITES
from urtrace.read.source import FORMAT, Source
from urtrace.read.squeeze import squeeze

LEVEL = 9
_THREADS, _AT_ONCE = 8, 64


def write_pack(source: Source, file: BinaryIO, advance: Callable[[int], object] = int) -> None:
    """What the trace held when it was opened. `advance` is told how many more calls are done."""
    running: dict[str, bool | None]
    running = {_text(p.name): p.running for p in source.processes if p.running is not False}
    missing = {_text(name): count for name, count in source.missing.items() if count}
    index = pack.Index([], [], running, missing, len(source.bad_files))
    file.write(pack.MAGIC)
    for name, data in _files(source):
        file.write(block := _compress([data]))
        index.files.append(pack.FileEntry(_text(name), len(data), len(block), zlib.crc32(block)))
    ordered = list(source.chunks.values())
    with ThreadPoolExecutor(_THREADS) as pool:
        for at in range(0, len(ordered), _AT_ONCE):
            for entry, holds, block in pool.map(_chunk, ordered[at : at + _AT_ONCE]):
                file.write(block)
                index.chunks.append(entry)
                index.holds.append(holds)
                advance(entry.visible)
    data = msgspec.msgpack.encode(index)
    file.write(data + pack.TRAILER.pack(len(data), zlib.crc32(data), pack.MAGIC))


def _files(source: Source) -> Iterator[tuple[str, bytes]]:
    yield "urtrace.json", msgspec.json.encode({"format": FORMAT, "command": source.command})
    if source.spare:
        yield "spare", process.encode(process.Process("", counters=source.spare))
    # The files of running processes have moved on since their chunks were listed.
    described = [p for p in source.processes if p.counters]
    yield from ((f"processes/{p.name}", process.encode(p)) for p in described)
    limits = {f"sites/{p.name}": MAX_SITES for p in source.processes}
    hashes = filter(HASH.fullmatch, source.files.names("contents"))
    limits |= {f"contents/{name}": MAX_CONTENT for name in hashes}
    for name, limit in limits.items():
        if (data := source.files.read(name, limit)) is not None:
            yield name, data


def _chunk(c: Chunk) -> tuple[pack.ChunkEntry, chunks.Holds, bytes]:
    body = chunks.load(c)
    block = _compress(squeeze(body))
    header = _text(c.process), c.lane, c.first, c.base, c.tid, c.count, c.span, c.visible
    sizes = len(body.records), len(body.heap), len(block)
    return pack.ChunkEntry(*header, *sizes, zlib.crc32(block)), chunks.holds_of(body.records), block


def _text(name: str) -> str:
    """A file's name need not be UTF-8."""
    return name.encode(errors="backslashreplace").decode()


def _compress(runs: list[bytes]) -> bytes:
    codec = pa.Codec("zstd", LEVEL)
    return b"".join(codec.compress(run, asbytes=True) for run in runs)
