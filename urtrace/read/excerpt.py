"""Copies what one process and its children recorded in a stretch of time into a new trace."""

import os
import shutil
from typing import NamedTuple

import numpy as np

from urtrace.read import chunks, files
from urtrace.read.arrays import Array
from urtrace.read.chunks import Chunk
from urtrace.read.process import HEADER, MAX_SIZE, Process, read_process
from urtrace.read.source import Source

# Losses that go on once they have happened: of hooks, of XPTI and of Python sites.
LASTING = (5, 7, 10)


class Moment(NamedTuple):
    time: int  # on the monotonic clock
    processes: dict[str, Process]


def counted_so_far(trace: str) -> dict[str, Process]:
    """The processes of this host, with their counters as they stand."""
    names = files.names(f"{trace}/processes")
    read = (read_process(f"{trace}/processes/{name}") for name in names)
    host = os.uname().nodename
    return {process.name: process for process in read if process and process.host == host}


def write(trace: str, output: str, start: Moment, end: Moment, notes: list[str]) -> None:
    """`output` is an empty trace. `notes` are added to those of this process."""
    source = Source(trace)
    for folder in ("processes", "calls", "contents"):
        os.mkdir(f"{output}/{folder}", 0o700)
    family = _family(end.processes, start.time)
    written = dict.fromkeys(family, 0)
    for _, chunk in sorted(source.chunks.items()):
        if chunk.process in family and chunk.base <= end.time:
            written[chunk.process] += _copy_chunk(chunk, output, start.time, end.time)
    for name, process in family.items():
        before = start.processes.get(name) or Process(name)
        # The oldest calls go first, so those that were written before the start are not ours.
        gone = max(0, source.missing.get(name, 0) - before.written)
        own = notes if process.pid == os.getpid() else []
        data = _process_file(trace, process, before, written[name] + gone, (start.time, end.time))
        _append(f"{output}/processes/{name}", data + "".join(f"{n}\0" for n in own).encode())
        if os.path.exists(f"{trace}/sites/{name}") and written[name]:
            os.makedirs(f"{output}/sites", 0o700, exist_ok=True)
            shutil.copy(f"{trace}/sites/{name}", f"{output}/sites/{name}")
    for name in files.names(f"{trace}/contents"):
        try:
            os.link(f"{trace}/contents/{name}", f"{output}/contents/{name}")
        except OSError:  # on another file system
            shutil.copy(f"{trace}/contents/{name}", f"{output}/contents/{name}")


def _family(processes: dict[str, Process], since: int) -> dict[str, Process]:
    ordered = sorted(processes.values(), key=lambda process: process.began)
    family = {p.pid: p for p in ordered if p.pid == os.getpid()}
    members = list(family.values())
    for process in ordered:
        if process.parent_pid in family:
            family[process.pid] = process
            members.append(process)
    return {p.name: p for p in members if not p.exited or p.exited >= since}


def _process_file(
    trace: str, process: Process, before: Process, written: int, times: tuple[int, int]
) -> bytes:
    data = files.read(f"{trace}/processes/{process.name}", MAX_SIZE)
    magic, pid, parent, began, offset, exited, *_ = HEADER.unpack_from(data)
    earlier = before.counters or [0] * len(process.counters)
    counters = (
        now if number in LASTING else max(0, now - then)
        for number, (now, then) in enumerate(zip(process.counters, earlier, strict=True))
    )
    began, exited = max(began, times[0]), min(exited or times[1], times[1])
    header = HEADER.pack(magic, pid, parent, began, offset, exited, written, *counters)
    return header + data[HEADER.size :]


def _copy_chunk(chunk: Chunk, output: str, start: int, end: int) -> int:
    """Returns how many calls it had in that time, even if they can no longer be read."""
    if chunk.base + chunk.span < start:
        return 0
    records, heap, intact = chunks.load(chunk)
    if intact is not None or len(records) < chunk.count:
        return chunk.visible
    times = records[:, chunks.START].astype(np.int64) + chunk.base
    first, last = np.searchsorted(times, [start, end + 1]).tolist()
    if first == last:
        return 0
    records, heap = _rebased(records[first:last].copy(), heap)
    is_call = records[:, chunks.INPUTS] >> chunks.OFFSET_BITS != 0
    visible = int((is_call & (records[:, chunks.OUTPUTS] & chunks.HIDDEN == 0)).sum())
    body = records.tobytes() + heap.tobytes() + bytes(-len(heap) % 4)
    words = np.frombuffer(body, "<u4")
    sums = np.add.reduceat(words, np.arange(0, len(words), chunks.BLOCK // 4), dtype=np.uint32) + 1
    sizes = len(records), len(body) - records.nbytes, int(records[-1, chunks.START]), visible
    fields = chunks.MAGIC, chunk.first + first, chunk.base, chunk.tid, *sizes
    checksum = sum(chunks.HEADER_WORDS.unpack_from(chunks.HEADER.pack(*fields, 0))) + 1
    header = chunks.HEADER.pack(*fields, checksum & 0xFFFFFFFF)
    _append(f"{output}/calls/{chunk.process}.{chunk.lane}.0", header + sums.tobytes() + body)
    return visible


def _rebased(records: Array, heap: Array) -> tuple[Array, Array]:
    """Leaves out the values of the earlier calls."""
    unused = records[0, chunks.INPUTS] & chunks.OFFSET_MASK
    records[:, chunks.INPUTS] -= unused
    records[records[:, chunks.OUTPUTS] & chunks.RETURNED != 0, chunks.OUTPUTS] -= unused
    return records, heap[unused:]


def _append(path: str, data: bytes) -> None:
    with open(path, "ab", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(data)
