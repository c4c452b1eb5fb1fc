"""Rows of bytes, put together from columns with no loop over rows."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, groupby
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from urtrace.export.columns import (
    Coded,
    Integers,
    as_is,
    coded,
    coded_if_repeating,
    literal,
    scatter,
)
from urtrace.export.pieces import Folded, Grouped, Piece, fold, sizes
from urtrace.read.arrays import offsets_of, unaligned
from urtrace.read.arrow import joined

_BLOCK = 8192  # rows put together at a time, so that they are still in the cache when written


def join_lists(items: Coded, offsets: Integers, separator: str) -> Coded:
    """Row i joins the items from `offsets[i]` up to `offsets[i + 1]`."""
    lists = pa.LargeListArray.from_arrays(pa.array(offsets, pa.int64()), items.plain())
    return coded_if_repeating(pc.binary_join(lists, literal(separator)))


def join(pieces: Sequence[Piece], rows: int) -> Coded:
    """Each row's pieces, one after another. A null piece is left out."""
    folded = fold(pieces, rows)
    if len(folded) == 1 and isinstance(folded[0], Coded):
        return folded[0]
    return as_is(next(_gather(folded, rows, max(rows, 1))))


def join_whole(pieces: Sequence[Piece], rows: int) -> pa.Array:
    """As `join`, with a value for each row."""
    return next(_gather(fold(pieces, rows), rows, max(rows, 1)))


def join_in_blocks(pieces: Sequence[Piece], rows: int) -> Iterator[pa.Array]:
    """As `join`, a few thousand rows at a time."""
    return _gather(fold(pieces, rows), rows, _BLOCK)


def join_with_sizes(
    pieces: Sequence[Piece], rows: int, head: Callable[[pa.Array], pa.Array]
) -> Iterator[pa.Array]:
    """As `join_in_blocks`, with what `head` makes of each row's size in front of the row."""
    folded = fold(pieces, rows)
    return _gather([coded(sizes(folded, rows)).map(head), *folded], rows, _BLOCK)


def interleave(parts: Sequence[tuple[Integers, Coded]]) -> Iterator[pa.Array]:
    """The rows of several columns in blocks, in the order of the times that come with them."""
    order = np.argsort(np.concatenate([times for times, _ in parts]), kind="stable")
    ends = np.cumsum([len(times) for times, _ in parts])
    places = np.split(np.arange(len(order)), ends[:-1])
    merged = scatter(zip(places, (column for _, column in parts), strict=True), len(order))
    return join_in_blocks([merged.take(order)], len(order))


def _gather(pieces: Folded, rows: int, block: int) -> Iterator[pa.Array]:
    values, order, starts = _in_order(pieces, rows)
    for first in range(0, max(rows, 1), block):
        bounds = starts[first : first + block + 1]
        yield joined(values, order[bounds[0] : bounds[-1]], bounds - bounds[0])


def _in_order(pieces: Folded, rows: int) -> tuple[pa.Array, Integers, Integers]:
    """Every piece's values, the order to take them in, and where in that each row starts."""
    runs: list[tuple[Integers | slice, list[Coded]]] = []
    for is_grouped, neighbours in groupby(pieces, lambda piece: isinstance(piece, Grouped)):
        some: list[Any] = list(neighbours)
        runs += [g for p in some for g in p.groups] if is_grouped else [(slice(None), some)]
    values = pa.concat_arrays([piece.values for _, own in runs for piece in own])
    firsts = accumulate((len(piece.values) for _, own in runs for piece in own), initial=0)
    tables = (_side_by_side(own, firsts) for _, own in runs)
    if len(runs) == 1 and isinstance(runs[0][0], slice):
        return values, next(tables).reshape(-1), np.arange(rows + 1) * len(pieces)
    counts = np.zeros(rows, np.int32)
    for where, own in runs:
        counts[where] += len(own)
    starts = offsets_of(counts)
    order, at = np.empty(starts[-1], np.int32), starts[:-1] * 4
    for (where, own), table in zip(runs, tables, strict=True):
        size, places = 4 * len(own), at[where]
        unaligned(order.view(np.uint8), size)[places] = table.view(f"V{size}")[:, 0]
        at[where] = places + size
    return values, order, starts


def _side_by_side(pieces: list[Coded], firsts: Iterator[int]) -> Integers:
    table = np.empty((len(pieces[0].codes), len(pieces)), np.int32)
    for position, piece in enumerate(pieces):
        np.add(piece.codes, np.int32(next(firsts)), out=table[:, position], casting="unsafe")
    return table
