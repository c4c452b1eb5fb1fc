"""The memory that each copy, fill and map reads and writes."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from urtrace.analysis import pointers, roles
from urtrace.analysis.allocations import ALLOCATION
from urtrace.analysis.parameters import Parameters
from urtrace.analysis.scan import Scan
from urtrace.read.arrays import ALWAYS, Array, lookup
from urtrace.spec import model


class _Names(NamedTuple):
    """The parameters of one operand."""

    memory: str
    offset: str
    origin: str
    row_pitch: str
    slice_pitch: str


def _end(short: str, long: str) -> _Names:
    word = f"(?i){short}_?"
    return _Names(
        memory=f"{word}(buffer|ptr|device|host)?|p{short}|hBuffer{short}|{long}",
        offset=f"{word}offset",
        origin=f"{word}origin",
        row_pitch=f"(?i)({short}_?(row)?|{short[0]})_?pitch",
        slice_pitch=f"{word}slice_?pitch",
    )


_SOURCE, _DESTINATION = _end("src", "source"), _end("dst", "dest")
_BUFFER = _end("buffer", "")._replace(memory="buffer|hBuffer", offset="offset")
_POINTER = _end("host", "")._replace(memory="ptr|svm_ptr|pMem", row_pitch="(?i)(host_?row_?)?pitch")
_SIZE = "size|sizeBytes|ByteCount|count"
_IN_PIXELS = r"\w*(Image|Array)\w*"


class Operand(NamedTuple):
    parameter: str
    is_pointer: bool
    is_written: bool
    handle: Array  # NONE for a pointer into no allocation
    live: Array
    # As floats, which do not wrap around.
    start: Array  # from the start of the object
    end: Array


class Access(NamedTuple):
    """Some calls of one function."""

    read: Parameters
    size: Array  # 0 if unknown
    operands: list[Operand]


def accesses(scan: Scan) -> Iterator[Access]:
    """The application's calls, failed or not."""
    for read in scan.groups(roles.touches_memory, scan.own):
        if not roles.matches(_IN_PIXELS, read.signature.name) and not roles.unsized(read.signature):
            width, height, depth = shape = _shape(read)
            sides = (_SOURCE, _DESTINATION, _BUFFER, _POINTER)
            found = (_operand(scan, read, names, shape) for names in sides)
            yield Access(read, width * height * depth, [operand for operand in found if operand])


def blocks(read: Parameters, on_device: Array | bool | None = None) -> Array:
    """HIP's synchronous copies do not wait if both ends are on a device."""
    if not roles.synchronous(read.signature):
        return np.array(read.number("blocking.*") != 0)
    on_device = between_devices(read) if on_device is None else on_device
    return np.broadcast_to(np.logical_not(on_device), len(read.rows))


def between_devices(read: Parameters) -> Array:
    """Whether each call says that it copies from device to device."""
    named = roles.matches(r"hipMemcpy(DtoD|Peer)\w*", read.signature.name)
    return read.is_one_of("kind", r"\w+DeviceToDevice\w*") | named


def _shape(read: Parameters) -> list[Array]:
    """Bytes in a row, rows and slices."""
    if read.find("region"):
        return [read.number("region", axis).astype(float) for axis in range(3)]
    bits = re.search(r"Memset\w*D(16|32)", read.signature.name)
    ones = np.ones(len(read.rows))
    if read.find("height"):
        return [read.number("width").astype(float), read.number("height").astype(float), ones]
    return [read.number(_SIZE) * (int(bits[1]) / 8 if bits else 1.0), ones, ones]


def _operand(scan: Scan, read: Parameters, names: _Names, shape: list[Array]) -> Operand | None:
    parameter = read.find(names.memory)
    if not parameter or not isinstance(parameter.shape, model.Address | model.Handle):
        return None
    addresses, (width, height, depth) = read.number(names.memory), shape
    kind = parameter.shape.type if isinstance(parameter.shape, model.Handle) else None
    handle = pointers.in_calls(scan, read.signature, kind or ALLOCATION, addresses, read.rows)
    if kind:
        start = read.number(names.offset).astype(float)
    else:
        start = (addresses - lookup(scan.table["address"], handle, 0)).astype(float)
    span = width
    if read.find("region|height"):
        row_pitch, slice_pitch = read.number(names.row_pitch), read.number(names.slice_pitch)
        row_pitch = np.where(row_pitch, row_pitch, width)
        slice_pitch = np.where(slice_pitch, slice_pitch, row_pitch * height)
        x, y, z = (read.number(names.origin, axis) for axis in range(3))
        start += x + y * row_pitch + z * slice_pitch
        span = (width + (height - 1) * row_pitch + (depth - 1) * slice_pitch) * (height * depth > 0)
    live = lookup(scan.table["death"], handle, ALWAYS) >= scan.frame.start[read.rows]
    reads = "Read" in read.signature.name
    written = names is _DESTINATION or (names is not _SOURCE and reads == (names is _POINTER))
    if read.signature.function.enqueues == "fill":
        written = True
    return Operand(parameter.name, not kind, written, handle, live, start, start + span)
