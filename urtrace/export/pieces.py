"""The pieces that rows of bytes are made of, and how to make them fewer."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from urtrace.export.columns import BYTES, FEW, Coded, Integers, constant, glue, numbers
from urtrace.read.arrays import find
from urtrace.read.arrow import arrow

_ROWS_A_PAIR = 32


class Grouped(NamedTuple):
    """Groups of rows that each have their own pieces, as the calls of each function do. Joining
    each group first would copy its bytes twice more. A row in no group has nothing here."""

    groups: list[tuple[Integers, list[Coded]]]


Plain: TypeAlias = Coded | str | bytes
Piece: TypeAlias = Plain | Grouped
Folded: TypeAlias = list[Coded | Grouped]


def grouped(parts: Iterable[tuple[Integers, Sequence[Plain]]]) -> Grouped:
    """Each part's rows ascend."""
    groups = ((rows, _fold(pieces, len(rows))) for rows, pieces in parts if len(rows))
    return Grouped([(rows, pieces) for rows, pieces in groups if pieces])


def fold(pieces: Sequence[Piece], rows: int) -> Folded:
    """Makes one piece of neighbours that have far fewer pairs of values than there are rows."""
    folded: Folded = []
    plain: list[Plain] = []
    for piece in pieces:
        if not isinstance(piece, Grouped):
            plain.append(piece)
        elif piece.groups:
            folded += [*_fold(plain, rows), piece]
            plain = []
    return [*folded, *_fold(plain, rows)] or [constant(b"", rows)]


def sizes(pieces: Iterable[Coded | Grouped], rows: int) -> Integers:
    """The bytes of each row."""
    total = np.zeros(rows, np.int64)
    for piece in pieces:
        if isinstance(piece, Grouped):
            for where, own in piece.groups:
                total[where] += sizes(own, len(where))
        else:
            each = numbers(pc.binary_length(piece.values))
            total += each if len(each) == 1 else each.take(piece.codes)
    return total


def select(piece: Piece, rows: Integers) -> Piece:
    """For only these ascending rows."""
    if not isinstance(piece, Grouped):
        return piece.select(rows) if isinstance(piece, Coded) else piece
    parts = []
    for where, own in piece.groups:
        places = find(rows, where)
        kept = np.flatnonzero(places >= 0)
        parts.append((places[kept], [column.select(kept) for column in own]))
    return grouped(parts)


def _fold(pieces: Sequence[Plain], rows: int) -> list[Coded]:
    folded: list[Coded] = []
    text = b""  # what every row has next
    for piece in pieces:
        if not isinstance(piece, Coded):
            text += piece.encode() if isinstance(piece, str) else piece
        elif len(piece.values) == 1:
            text += piece.values[0].as_py() or b""
        else:
            _append(folded, text, piece.or_else(""), rows)
            text = b""
    if text:
        _append(folded, text, None, rows)
    return folded


def _append(folded: list[Coded], text: bytes, right: Coded | None, rows: int) -> None:
    """The text goes with whichever neighbour has fewer values, if that has few."""
    few = rows // _ROWS_A_PAIR
    before = len(folded[-1].values) if folded else few + 1
    after = few + 1 if right is None else len(right.values)
    if right is not None and 0 < before * after <= few:
        left = folded.pop()
        pairs = _pairs(left.values, text, right.values)
        folded.append(Coded(pairs, left.codes * np.int32(after) + right.codes))
        return
    if text and before <= min(after, few):
        folded[-1] = folded[-1].between(b"", text)
    elif text and right is not None and after <= few:
        right = right.between(text)
    elif text:
        folded.append(constant(text, rows))
    if right is not None:
        folded.append(right)


def _pairs(left: pa.Array, text: bytes, right: pa.Array) -> pa.Array:
    if len(left) * len(right) <= 4 * FEW:
        seconds = [text + second for second in right.to_pylist()]
        return pa.array([first + second for first in left.to_pylist() for second in seconds], BYTES)
    first, second = np.divmod(np.arange(len(left) * len(right)), len(right))
    return glue(left.take(arrow(first)), text, right.take(arrow(second)))
