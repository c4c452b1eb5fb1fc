"""Finds the chunks in a lane's files, and the intact records in a chunk."""

import os
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from urtrace.read import files
from urtrace.read.arrays import Array
from urtrace.read.process import MAX_TIME

MAGIC = b"urtchnk1"
HEADER = struct.Struct("<8sQQIIIIII")
HEADER_WORDS = struct.Struct("<11I")
RECORD = 16
BLOCK = 1024
MAX_RECORDS = 6144
MAX_HEAP = 1 << 18
MAX_VALUES = 48 << 10
LIVE_RECORDS = 64
LIVE_HEAP = LIVE_RECORDS + MAX_RECORDS * RECORD

START, DURATION, INPUTS, OUTPUTS = range(4)
OFFSET_BITS = 18
OFFSET_MASK = (1 << OFFSET_BITS) - 1
RETURNED, FAILED, HIDDEN = 1 << 26, 1 << 27, 1 << 28


class Body(NamedTuple):
    records: Array  # four u32 each
    heap: Array
    intact: Array | None  # None if all are


class Holds(NamedTuple):
    """Enough to tell whether a chunk need be read."""

    functions: list[int]  # their numbers in the process
    nested: bool  # whether it begins inside a call


@dataclass(slots=True, eq=False)
class Chunk:
    process: str
    lane: int
    first: int
    base: int
    tid: int
    count: int
    heap: int
    span: int
    visible: int
    path: str
    offset: int = 0  # of what follows the header
    stored: int = 0  # bytes of that which are in the file
    live: Body | None = None
    unpack: Callable[[], Body] | None = None  # if it is in a pack
    holds: Holds | None = None  # once known

    @property
    def key(self) -> tuple[str, int, int]:
        return self.process, self.lane, self.first

    @property
    def blocks(self) -> int:
        return -(-(self.count * RECORD + self.heap) // BLOCK)

    @property
    def size(self) -> int:
        return self.blocks * 4 + self.count * RECORD + self.heap

    @property
    def whole(self) -> bool:
        return self.stored == self.size


def scan(path: str, process: str, lane: int, offset: int) -> Iterator[Chunk]:
    """The chunks from `offset` on. After damage, it goes on at the next sound header."""
    with files.regular_file(path) as (descriptor, size):
        chunk = _next_chunk(descriptor, offset, path, process, lane)
        while chunk:
            end = chunk.offset + chunk.size
            following = _chunk_at(descriptor, end, path, process, lane)
            if not following and end != size:
                following = _next_chunk(descriptor, chunk.offset, path, process, lane)
            limit = following.offset - HEADER.size if following else size
            chunk.stored = max(0, min(end, limit) - chunk.offset)
            yield chunk
            chunk = following


def _chunk_at(descriptor: int, offset: int, path: str, process: str, lane: int) -> Chunk | None:
    data = os.pread(descriptor, HEADER.size, offset)
    if len(data) < HEADER.size:
        return None
    magic, first, base, tid, count, heap, span, visible, checksum = HEADER.unpack(data)
    if magic != MAGIC or checksum != (sum(HEADER_WORDS.unpack_from(data)) + 1) & 0xFFFFFFFF:
        return None
    if not visible <= count <= MAX_RECORDS or heap > MAX_HEAP or heap % 4 or base >= MAX_TIME:
        return None
    after = offset + HEADER.size
    return Chunk(process, lane, first, base, tid, count, heap, span, visible, path, after)


def _next_chunk(descriptor: int, offset: int, path: str, process: str, lane: int) -> Chunk | None:
    while len(data := os.pread(descriptor, 4096, offset)) >= HEADER.size:
        found = data.find(MAGIC)
        while found >= 0:
            if chunk := _chunk_at(descriptor, offset + found, path, process, lane):
                return chunk
            found = data.find(MAGIC, found + 1)
        try:  # a sparse file can be of any size
            offset = os.lseek(descriptor, offset + len(data) - len(MAGIC) + 1, os.SEEK_DATA)
        except OSError:
            break
    return None


def load(chunk: Chunk) -> Body:
    if chunk.live:
        return chunk.live
    if chunk.unpack:
        return chunk.unpack()
    data = files.read(chunk.path, chunk.stored, chunk.offset)
    words = np.frombuffer(data, "<u4", len(data) // 4)
    expected, body = words[: chunk.blocks], words[chunk.blocks :]
    count = min(chunk.count, len(body) // 4)
    records, heap = body[: count * 4].reshape(-1, 4), body[chunk.count * 4 :].view(np.uint8)
    if not count:
        return Body(records, heap, None)
    sums = np.add.reduceat(body, np.arange(0, len(body), BLOCK // 4), dtype=np.uint32)
    sums += 1
    if len(data) == chunk.size and sums.tobytes() == expected.tobytes():
        return Body(records, heap, None)
    sound = np.zeros(chunk.blocks, bool)
    sound[: len(sums)] = sums == expected[: len(sums)]
    if len(data) < chunk.size:
        sound[len(body) * 4 // BLOCK :] = False
    return Body(records, heap, _intact(records, sound, chunk.count * RECORD, chunk.heap))


def holds(chunk: Chunk) -> Holds:
    """From a pack's index, or else from the records alone, without the values."""
    if chunk.holds is None:
        if chunk.live or chunk.unpack:
            records = load(chunk).records
        else:
            size = min(chunk.count * RECORD, chunk.stored - chunk.blocks * 4)
            records = _as_records(files.read(chunk.path, size, chunk.offset + chunk.blocks * 4))
        chunk.holds = holds_of(records)
    return chunk.holds


def holds_of(records: Array) -> Holds:
    numbers = records[:, INPUTS] >> OFFSET_BITS
    depths = (records[np.flatnonzero(numbers)[:1], OUTPUTS] >> OFFSET_BITS).astype(
        np.uint8
    )  # 0 is a return
    return Holds(np.flatnonzero(np.bincount(numbers)).tolist(), not len(depths) or bool(depths[0]))


def _intact(records: Array, sound: Array, heap_start: int, heap_size: int) -> Array:
    """A record is intact if its block is sound, and every block that its values may lie in."""
    intact: Array = sound[np.arange(len(records)) * RECORD // BLOCK]
    offsets = np.minimum(records[:, INPUTS:] & OFFSET_MASK, heap_size).astype(np.int64)
    unreturned = records[:, OUTPUTS] & RETURNED == 0
    offsets[unreturned, 1] = offsets[unreturned, 0]
    # Values end where the next begin, at the latest.
    edges = np.unique(np.append(offsets[intact], heap_size))
    ends = edges.take(np.searchsorted(edges, offsets, side="right"), mode="clip")
    bad_before = np.concatenate([[0], np.cumsum(~sound)])
    bad = bad_before[-(-(heap_start + ends) // BLOCK)] > bad_before[(heap_start + offsets) // BLOCK]
    intact &= ~(bad & (ends > offsets)).any(axis=1)
    return intact


def copy_live(path: str, process: str, lane: int) -> Chunk | None:
    """The chunk that a lane is filling, or None if it is empty or was just written out."""
    with files.regular_file(path) as (descriptor, size):
        header = os.pread(descriptor, HEADER.size, 0)
        if not any(header):
            return None
        magic, first, base, tid, count, *_ = HEADER.unpack(header.ljust(HEADER.size, b"\0"))
        if len(header) < HEADER.size or magic != MAGIC or count > MAX_RECORDS or base >= MAX_TIME:
            raise OSError(f"{path} is damaged")
        records = _read_records(descriptor, count).copy()
        # A return sets the duration before its flag, so the duration is read after the flag.
        again = _read_records(descriptor, len(records))
        records[: len(again), DURATION] = again[:, DURATION]
        used = int((records[:, INPUTS:] & OFFSET_MASK).max(initial=0)) + MAX_VALUES + 4
        used = min(used, MAX_HEAP)
        heap = np.frombuffer(os.pread(descriptor, used, LIVE_HEAP), np.uint8)
        after = HEADER.unpack(os.pread(descriptor, HEADER.size, 0).ljust(HEADER.size, b"\0"))
    if not count or after[1] != first or after[4] < count:
        return None
    intact = None
    if len(heap) < used:
        sound = np.arange(1, (LIVE_HEAP + used) // BLOCK + 2) * BLOCK <= size - LIVE_RECORDS
        intact = _intact(records, sound, LIVE_HEAP - LIVE_RECORDS, used)
    unseen = (records[:, OUTPUTS] & HIDDEN != 0) | (records[:, INPUTS] >> OFFSET_BITS == 0)
    span, visible = int(records[:, START].max(initial=0)), count - int(unseen.sum())
    body = Body(records, heap, intact)
    return Chunk(process, lane, first, base, tid, count, used, span, visible, path, live=body)


def _read_records(descriptor: int, count: int) -> Array:
    return _as_records(os.pread(descriptor, count * RECORD, LIVE_RECORDS))


def _as_records(data: bytes) -> Array:
    return np.frombuffer(data, "<u4", len(data) // RECORD * 4).reshape(-1, 4)
