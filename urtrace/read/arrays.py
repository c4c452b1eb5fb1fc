"""Small numpy idioms that the reader and the analyses share."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

NONE = -1  # in a column of ids or positions
NEVER = np.iinfo(np.int64).max
ALWAYS = np.iinfo(np.int64).min


def split_by(values: Array) -> Iterator[tuple[int, Array]]:
    """Each distinct value from 0 up, with the ascending positions that hold it."""
    if not len(values):
        return
    if is_constant(values):
        yield int(values[0]), np.arange(len(values))
        return
    order = stable_order(values)
    ordered = values.take(order)
    starts = np.flatnonzero(firsts(ordered)).tolist()
    for start, end in pairwise([*starts, len(order)]):
        yield int(ordered[start]), order[start:end]


def distinct(positions: Array, size: int) -> tuple[Array, Array]:
    """The positions in a table of this size that occur, and each one's place among those.
    NONE stays NONE."""
    if not len(positions) or is_constant(positions):
        first = positions[:1]
        return first[first >= 0], np.full(len(positions), first.min(initial=0), np.int32)
    if size > 64 * len(positions):
        used = np.unique(positions[positions >= 0])
        return used, find(used, positions).astype(np.int32)
    occurs, places = np.zeros(size + 1, bool), np.empty(size + 1, np.int32)
    occurs[positions] = True
    used = np.flatnonzero(occurs[:-1])
    places[used], places[NONE] = np.arange(len(used)), NONE
    return used, places.take(positions)


def stable_order(values: Array) -> Array:
    """A stable argsort of integers below 2**31, several times faster than numpy's general one."""
    if (values[1:] >= values[:-1]).all():
        return np.arange(len(values))
    if (most := values.max()) < 1 << 16:  # a radix sort, with a pass for each byte
        return np.argsort(values.astype(np.uint8 if most < 256 else np.uint16), kind="stable")
    packed = values.astype(np.int64) << 32 | np.arange(len(values))
    packed.sort()
    return packed & 0xFFFFFFFF


def offsets_of(counts: Array) -> Array:
    offsets = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=offsets[1:])
    return offsets


def runs(starts: Array, counts: Array, step: int = 1) -> Array:
    """Every start, start + step, ... for its count, in one array."""
    offsets = offsets_of(counts)
    spread = np.repeat(starts - offsets[:-1] * step, counts)
    spread += np.arange(0, offsets[-1] * step, step)
    return spread


def unaligned(data: Array, size: int) -> Array:
    """Every run of so many bytes, by where it starts."""
    return np.ndarray(len(data) - size + 1, f"V{size}", data, strides=1)


def copy_runs(target: Array, to: Array, source: Array, at: Array, sizes: Array) -> None:
    """Copies runs of bytes, all those of one size at once. None reads past the source's end."""
    if (lack := sizes.max(initial=0) - len(source)) > 0:
        source = np.pad(source, (0, lack))
    for size, which in split_by(sizes):
        if size:
            starts = np.minimum(at.take(which), len(source) - size)
            unaligned(target, size)[to.take(which)] = unaligned(source, size)[starts]


def firsts(ordered: Array) -> Array:
    """Whether each value differs from the one before."""
    first = np.ones(len(ordered), bool)
    first[1:] = ordered[1:] != ordered[:-1]
    return first


def lasts(ordered: Array) -> Array:
    return np.roll(firsts(ordered), -1)


def find(ordered: Array, values: Array) -> Array:
    """The first position of each value in a sorted array, or NONE."""
    if not len(ordered):
        return np.full(len(values), NONE)
    at = np.searchsorted(ordered, values)
    return np.where(ordered.take(at, mode="clip") == values, at, NONE)


def lookup(table: Array, positions: Array, missing: Any = NONE) -> Array:
    """table[positions], with `missing` for NONE."""
    if not len(table):
        return np.full(len(positions), missing, table.dtype)
    found: Array = table.take(positions) if table.flags.contiguous else table[positions]
    if positions.min(initial=0) < 0:
        np.putmask(found, positions < 0, table.dtype.type(missing))
    return found


def mix(*columns: Array) -> Array:
    """One 64-bit key for several columns. Two rows collide about once in 2**64."""
    key = columns[0].astype(np.uint64)
    for column in columns[1:]:
        key *= np.uint64(0x9E3779B97F4A7C15)
        key ^= key >> np.uint64(29)
        key *= np.uint64(0xBF58476D1CE4E5B9)
        key += (
            column.view(np.uint64)
            if column.dtype == np.int64
            else column.astype(np.uint64, copy=False)
        )
    return key


def divided(values: Array, divisor: int) -> tuple[Array, Array]:
    """As `np.divmod`, which takes several times as long."""
    whole = values // divisor
    return whole, values - whole * divisor


def is_constant(values: Array) -> bool:
    """False if there are none."""
    return bool(len(values)) and values[0] == values[-1] and bool((values == values[0]).all())
