"""A trace in one file. docs/trace-format.md describes it."""

import os
import struct
import zlib
from dataclasses import dataclass
from functools import partial
from typing import Annotated, NamedTuple

import msgspec
import numpy as np
import pyarrow as pa

from urtrace.errors import UrtraceError
from urtrace.read import chunks, files, squeeze
from urtrace.read.chunks import Body, Chunk, Holds
from urtrace.read.contents import MAX_CONTENT
from urtrace.read.process import MAX_TIME

MAGIC = b"urtpack1"
TRAILER = struct.Struct("<QI8s")
MAX_INDEX = 1 << 28
MAX_RATIO = 1 << 15  # Zstandard cannot do better

_U32 = Annotated[int, msgspec.Meta(ge=0, lt=1 << 32)]
_Count = Annotated[int, msgspec.Meta(ge=0, le=chunks.MAX_RECORDS)]
_Natural = Annotated[int, msgspec.Meta(ge=0)]


class FileEntry(msgspec.Struct, array_like=True):
    name: str
    size: Annotated[int, msgspec.Meta(ge=0, le=MAX_CONTENT)]
    stored: _U32
    checksum: _U32


class ChunkEntry(msgspec.Struct, array_like=True):
    process: str
    lane: Annotated[int, msgspec.Meta(ge=0, lt=10**10)]
    first: _Natural
    base: Annotated[int, msgspec.Meta(ge=0, lt=MAX_TIME)]
    tid: _U32
    count: _Count
    span: _U32
    visible: _Count
    records: _Count  # fewer than `count` if the chunk was cut off
    heap: Annotated[int, msgspec.Meta(ge=0, le=chunks.MAX_HEAP)]
    stored: Annotated[int, msgspec.Meta(ge=0, le=1 << 20)]
    checksum: _U32


class Index(msgspec.Struct):
    files: list[FileEntry]
    chunks: list[ChunkEntry]
    running: dict[str, bool | None]
    missing: dict[str, _Natural]
    unreadable: Annotated[int, msgspec.Meta(ge=0, le=1 << 20)]
    holds: list[Holds] = []  # for each chunk


class Block(NamedTuple):
    path: str
    offset: int
    stored: int
    checksum: int
    size: int

    def read(self) -> pa.Buffer | None:
        """None if it is damaged."""
        data = files.read(self.path, self.stored, self.offset)
        if zlib.crc32(data) != self.checksum or self.size > MAX_RATIO * len(data):
            return None
        try:
            return pa.decompress(data, self.size, "zstd")
        except OSError:
            return None


@dataclass
class PackedFiles:
    blocks: dict[str, Block]

    def read(self, name: str, limit: int, offset: int = 0) -> bytes | None:
        block = self.blocks.get(name)
        if block and offset >= block.size:
            return b""
        # Only whole blocks can be read, so one that is larger than its kind may be is damaged.
        data = block.read() if block and block.size <= offset + limit else None
        return None if data is None else bytes(data[offset:])

    def names(self, folder: str) -> list[str]:
        inside = (name.partition("/") for name in self.blocks)
        return sorted(name for parent, _, name in inside if parent == folder)


class Pack(NamedTuple):
    contents: Index
    files: PackedFiles
    chunks: list[Chunk]


def is_pack(path: str) -> bool:
    return files.read(os.path.realpath(path), len(MAGIC))[:-1] == MAGIC[:-1]


def open_pack(path: str) -> Pack:
    real = os.path.realpath(path)
    if files.read(real, len(MAGIC)) != MAGIC:
        raise UrtraceError(f"{path!r} is a pack of a newer format: upgrade urtrace")
    try:
        index = _read_index(real)
    except (ValueError, RecursionError, struct.error):
        raise UrtraceError(f"{path!r} is a pack that is cut off or damaged") from None
    offset, blocks, found = len(MAGIC), {}, []
    for file in index.files:
        blocks[file.name] = Block(real, offset, file.stored, file.checksum, file.size)
        offset += file.stored
    for e in index.chunks:
        block = Block(real, offset, e.stored, e.checksum, e.records * squeeze.RECORD + e.heap)
        chunk = Chunk(
            e.process, e.lane, e.first, e.base, e.tid, e.count, e.heap, e.span, e.visible, real
        )
        chunk.stored, chunk.unpack = chunk.size, partial(_unpack, block, e.records)
        found.append(chunk)
        offset += e.stored
    for chunk, holds in zip(found, index.holds, strict=False):
        chunk.holds = holds
    return Pack(index, PackedFiles(blocks), found)


def _read_index(path: str) -> Index:
    end = os.path.getsize(path) - TRAILER.size
    size, checksum, magic = TRAILER.unpack(files.read(path, TRAILER.size, max(0, end)))
    if magic != MAGIC or size > min(end, MAX_INDEX):
        raise ValueError
    if zlib.crc32(data := files.read(path, size, end - size)) != checksum:
        raise ValueError
    index = msgspec.msgpack.decode(data, type=Index)
    stored = sum(e.stored for e in index.files) + sum(e.stored for e in index.chunks)
    if len(MAGIC) + stored != end - size:
        raise ValueError
    if any(max(e.visible, e.records) > e.count for e in index.chunks):
        raise ValueError
    return index


def _unpack(block: Block, count: int) -> Body:
    if (data := block.read()) is None:
        return squeeze.restore(np.empty(0, np.uint8), 0)
    return squeeze.restore(np.frombuffer(data, np.uint8), count)
