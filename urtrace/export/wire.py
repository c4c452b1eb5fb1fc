"""Protobuf's wire format, a column at a time."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from urtrace.export.columns import BYTES, FEW, coded, from_buffer, from_rows, glue
from urtrace.read.arrays import offsets_of

VARINT, FIXED64, _BYTES = 0, 1, 2


def fields(number: int, payloads: pa.Array) -> pa.Array:
    return prefixed(payloads, partial(head, number))


def prefixed(payloads: pa.Array, prefix: Callable[[int], bytes]) -> pa.Array:
    """Each payload after what `prefix` makes of its size."""
    payloads = payloads if payloads.type == BYTES else payloads.cast(BYTES)
    if len(payloads) <= FEW:
        few = [p if p is None else prefix(len(p)) + p for p in payloads.to_pylist()]
        return pa.array(few, BYTES)
    prefixes = coded(pc.binary_length(payloads)).map(partial(each, prefix))
    return glue(
        prefixes.values[0].as_py() if len(prefixes.values) == 1 else prefixes.plain(), payloads
    )


def each(prefix: Callable[[int], bytes], sizes: pa.Array) -> pa.Array:
    return pa.array([prefix(size or 0) for size in sizes.to_pylist()], BYTES)


def packed(*columns: tuple[bytes, NDArray[Any]]) -> pa.Array:
    """Fields of a fixed width, each after its tag."""
    blank = b"".join(before + bytes(values.itemsize) for before, values in columns)
    rows, at = np.tile(np.frombuffer(blank, np.uint8), (len(columns[0][1]), 1)), 0
    for before, values in columns:
        start, at = at + len(before), at + len(before) + values.itemsize
        rows[:, start:at].view(values.dtype)[:, 0] = values
    return from_rows(rows)


def varints(values: NDArray[np.uint64]) -> pa.Array:
    most = int(values.max(initial=0))
    least, width = len(varint(int(values.min(initial=most)))), len(varint(most))
    rest = values.astype(np.min_scalar_type(most))
    groups, sizes = np.empty((len(values), width), np.uint8), np.full(len(values), least, np.uint8)
    for position in range(width):
        more = rest > 0x7F
        groups[:, position] = rest.astype(np.uint8) & 0x7F | more.view(np.uint8) << 7
        if position + 1 >= least:
            sizes += more
        rest >>= 7
    if least == width:
        return from_rows(groups)
    return from_buffer(groups[np.arange(width) < sizes[:, None]], offsets_of(sizes))


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def tag(number: int, wire_type: int) -> bytes:
    return varint(number << 3 | wire_type)


@lru_cache(1 << 12)
def head(number: int, size: int) -> bytes:
    return tag(number, _BYTES) + varint(size)


def field(number: int, payload: bytes) -> bytes:
    return head(number, len(payload)) + payload
