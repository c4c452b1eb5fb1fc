"""Protobuf's wire format, a column at a time."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from urtrace.export.columns import BYTES, coded, from_buffer, from_rows, glue

VARINT, FIXED64, _BYTES = 0, 1, 2
FEW = 32  # values, for which a loop costs less than Arrow's operations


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
    parts = [part for before, values in columns for part in (np.array(np.void(before)), values)]
    rows = np.empty(len(columns[0][1]), [(f"f{i}", part.dtype) for i, part in enumerate(parts)])
    for i, part in enumerate(parts):
        rows[f"f{i}"] = part
    return from_rows(rows)


def varints(values: NDArray[np.uint64]) -> pa.Array:
    width = max(1, -(-int(values.max(initial=0)).bit_length() // 7))
    groups, sizes = np.empty((len(values), width), np.uint8), np.ones(len(values), np.int64)
    for position in range(width):
        more = values > 0x7F
        groups[:, position] = values.astype(np.uint8) & 0x7F | more.view(np.uint8) << 7
        sizes += more
        values = values >> np.uint64(7)
    if (sizes == width).all():
        return from_rows(groups)
    return from_buffer(groups[np.arange(width) < sizes[:, None]], np.r_[0, sizes.cumsum()])


def varint(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def tag(number: int, wire_type: int) -> bytes:
    return varint(number << 3 | wire_type)


@lru_cache(1 << 12)
def head(number: int, size: int) -> bytes:
    return tag(number, _BYTES) + varint(size)


def field(number: int, payload: bytes) -> bytes:
    return head(number, len(payload)) + payload
