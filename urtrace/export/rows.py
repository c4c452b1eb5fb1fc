"""Rows of bytes, put together from columns with no loop over rows."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from urtrace.export.columns import (
    Coded,
    Integers,
    as_is,
    coded,
    coded_if_repeating,
    constant,
    from_buffer,
    glue,
    literal,
    numbers,
    offsets_of,
    scatter,
)

Piece: TypeAlias = Coded | str | bytes
_BLOCK = 8192  # rows put together at a time, so that they are still in the cache when written


def join_lists(items: Coded, offsets: Integers, separator: str) -> Coded:
    """Row i joins the items from `offsets[i]` up to `offsets[i + 1]`."""
    lists = pa.LargeListArray.from_arrays(pa.array(offsets, pa.int64()), items.plain())
    return coded_if_repeating(pc.binary_join(lists, literal(separator)))


def join(pieces: Sequence[Piece], rows: int) -> Coded:
    """Each row's pieces, one after another. A null piece is left out."""
    folded = _fold(pieces, rows)
    if len(folded) == 1:
        return folded[0].or_else("")
    return as_is(next(_gather(folded, rows, max(rows, 1))))


def join_in_blocks(pieces: Sequence[Piece], rows: int) -> Iterator[pa.Array]:
    """As `join`, a few thousand rows at a time."""
    return _gather(_fold(pieces, rows), rows, _BLOCK)


def join_with_sizes(
    pieces: Sequence[Piece], rows: int, head: Callable[[pa.Array], pa.Array]
) -> Iterator[pa.Array]:
    """As `join_in_blocks`, with what `head` makes of each row's size in front of the row."""
    folded = _fold(pieces, rows)
    sizes = sum(numbers(pc.binary_length(piece.values)).take(piece.codes) for piece in folded)
    return _gather([coded(sizes).map(head), *folded], rows, _BLOCK)


def interleave(parts: Sequence[tuple[Integers, Coded]]) -> Iterator[pa.Array]:
    """The rows of several columns in blocks, in the order of the times that come with them."""
    order = np.argsort(np.concatenate([times for times, _ in parts]), kind="stable")
    ends = np.cumsum([len(times) for times, _ in parts])
    places = np.split(np.arange(len(order)), ends[:-1])
    merged = scatter(zip(places, (column for _, column in parts), strict=True), len(order))
    return join_in_blocks([merged.take(order)], len(order))


def _fold(pieces: Sequence[Piece], rows: int) -> list[Coded]:
    """Makes one piece of neighbours that have far fewer pairs of values than there are rows."""
    folded: list[Coded] = []
    text = b""  # what every row has next
    for piece in pieces:
        if not isinstance(piece, Coded):
            text += piece.encode() if isinstance(piece, str) else piece
        elif len(piece.values) == 1:
            text += piece.values[0].as_py() or b""
        else:
            if text:
                _append(folded, constant(text, rows))
            _append(folded, piece)
            text = b""
    if text or not folded:
        _append(folded, constant(text, rows))
    return folded


def _append(folded: list[Coded], right: Coded) -> None:
    width = len(right.values)
    if not folded or not 0 < len(folded[-1].values) * width <= len(right.codes) // 32:
        folded.append(right)
        return
    left, right = folded.pop().or_else(""), right.or_else("")
    first, second = np.divmod(np.arange(len(left.values) * width), width)
    pairs = glue(left.values.take(first), right.values.take(second))
    folded.append(Coded(pairs, left.codes * width + right.codes))


def _gather(pieces: list[Coded], rows: int, block: int) -> Iterator[pa.Array]:
    values = pa.concat_arrays([piece.values for piece in pieces])
    firsts = np.cumsum([0, *(len(piece.values) for piece in pieces)])
    for start in range(0, max(rows, 1), block):
        order = np.empty((min(block, rows - start), len(pieces)), np.int32)
        for position, piece in enumerate(pieces):
            order[:, position] = piece.codes[start : start + block] + firsts[position]
        taken = values.take(order.reshape(-1))
        yield from_buffer(taken.buffers()[2], offsets_of(taken)[:: len(pieces)])
