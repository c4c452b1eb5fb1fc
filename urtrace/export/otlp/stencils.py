"""Encodes a call's span by copying that of an earlier call like it, and writing in what differs.

A stencil is cut from what the mapping and the encoder made of one real call, so it knows nothing of
attributes. Calls that have none are encoded the ordinary way.
"""

from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from urtrace.export import wire
from urtrace.export.columns import BYTES, Coded, Integers, Mask, coded, offsets_of
from urtrace.export.otlp import protobuf
from urtrace.export.otlp.call_spans import CALL_ID, Calls
from urtrace.export.otlp.likeness import Comparer, Names
from urtrace.export.otlp.model import Mapping
from urtrace.read.arrays import NONE, Array, copy_runs, mix, runs, unaligned
from urtrace.read.arrow import arrow

Key: TypeAlias = tuple[object, ...]  # the values in which calls of one kind agree
_BLOCK = 8192  # rows, which then stay in the cache until they are sent
_LONGEST, _MOST_BYTES = 16 << 10, 8 << 20  # of one stencil, and of all that are remembered
_CALLS_A_STENCIL, _LEAST_STENCILS = 128, 256  # in a batch: cutting one takes a loop in Python


class Stencil(NamedTuple):
    span: bytes
    id_at: int  # where the call's id goes
    holes: list[int]  # for each, where it is and which of the call's names goes there


class Stencils:
    """Takes a trace a batch at a time."""

    def __init__(self, mapping: Mapping) -> None:
        self._comparer = Comparer(mapping.with_values)
        self._known: dict[Key, Stencil | None] = {}
        self._size = 0

    def encode(self, calls: Calls, among: Mask) -> Iterator[tuple[Array, pa.Array]]:
        """Blocks of encoded spans with their rows of the frame. `among` are `calls.ordinary`."""
        rows = np.flatnonzero(among)
        if not len(rows):
            return
        if self._size > _MOST_BYTES:
            self._known, self._size = {}, 0
        frame, likeness = calls.batch.frame, self._comparer.compare(calls.batch.objects)
        ids = wire.varints(frame.id.clip(min=frame.id[rows].min()).view(np.uint64))
        columns = [*likeness.columns, *calls.traits, coded(np.diff(offsets_of(ids)))]
        kinds, examples = _commonest(columns, rows)
        values = (column.values.take(arrow(column.codes[examples])) for column in columns)
        keys = list(zip(*(column.to_pylist() for column in values), strict=True))
        # An example of each new kind is encoded as the rare calls are, and then cut.
        new = {int(examples[at]): key for at, key in enumerate(keys) if key not in self._known}
        refused = np.array([*(self._known.get(key, True) is None for key in keys), True])
        plain = refused[kinds] | np.isin(rows, np.array([*new], np.int64))
        yield from self._encode_and_learn(calls, rows[plain], likeness.names, new)
        rows, kinds, stencils = rows[~plain], kinds[~plain], [self._known[key] for key in keys]
        usable = np.array([stencil is not None for stencil in stencils])[kinds]
        yield from _encode(calls, rows[~usable])
        sheet = _Sheet([stencil or Stencil(b"", 0, []) for stencil in stencils])
        rows, kinds = rows[usable], kinds[usable]
        for start in range(0, len(rows), _BLOCK):
            some, part = rows[start : start + _BLOCK], kinds[start : start + _BLOCK]
            yield some, sheet.print(part, some, calls, ids, likeness.names)

    def _encode_and_learn(
        self, calls: Calls, rows: Array, names: Names, new: dict[int, Key]
    ) -> Iterator[tuple[Array, pa.Array]]:
        examples = np.array([*new], np.int64)
        for own, block in _encode(calls, rows):
            for at in np.flatnonzero(np.isin(own, examples)).tolist():
                row, span = int(own[at]), block[at].as_py()
                self._known[new[row]] = _cut(span, int(calls.batch.frame.id[row]), names, row)
                self._size += len(span) + sum(len(v) for v in new[row] if isinstance(v, bytes))
            yield own, block


def _encode(calls: Calls, rows: Array) -> Iterator[tuple[Array, pa.Array]]:
    for own, spans in calls.spans(rows):
        for which, block in protobuf.encode_rows(spans, np.arange(len(own))):
            yield own[which], block


def _commonest(columns: list[Coded], rows: Array) -> tuple[Array, Array]:
    """For each row, which of the commonest kinds of call it is, or NONE; and a row of each kind."""
    words, room = [np.zeros(len(columns[0].codes), np.int64)], 1 << 63
    for values, codes in (column for column in columns if len(column.values) > 1):
        if len(values) > room:
            words, room = [*words, np.zeros_like(words[0])], 1 << 63
        words[-1] *= len(values)
        words[-1] += codes
        room //= len(values)
    kinds = coded(mix(*words)[rows]).codes
    counts = np.bincount(kinds)
    most = max(_LEAST_STENCILS, len(rows) // _CALLS_A_STENCIL)
    chosen = np.argsort(-counts, kind="stable")[:most]
    places, examples = np.full((2, len(counts)), NONE)
    places[chosen], examples[kinds] = np.arange(len(chosen)), rows
    return places[kinds], examples[chosen]


def _cut(span: bytes, call_id: int, names: Names, row: int) -> Stencil | None:
    """None unless each name is found just as often as it must be: a string could hold one too."""
    body, attribute = span[: -protobuf.TAIL], protobuf.span_attribute(CALL_ID, call_id)
    if len(span) > _LONGEST or body.count(attribute) != 1:
        return None
    id_at = body.index(attribute) + len(attribute) - len(wire.varint(call_id))
    holes: list[int] = []
    for place, kind, text, times in sorted(names.of(row), key=lambda name: -len(name[1] + name[2])):
        if body.count(name := kind + text) != times:
            return None
        for _ in range(times):
            holes += body.index(name) + len(kind), place
            body = body.replace(name, bytes(len(name)), 1)  # a shorter name may be part of it
    return Stencil(span, id_at, holes)


class _Sheet:
    """The stencils of a batch, as columns."""

    def __init__(self, stencils: list[Stencil]) -> None:
        self._spans = pa.array([stencil.span for stencil in stencils], BYTES)
        self._id_at = np.array([stencil.id_at for stencil in stencils])
        self._counts = np.array([len(stencil.holes) // 2 for stencil in stencils])
        self._firsts = self._counts.cumsum() - self._counts
        holes = np.array([number for stencil in stencils for number in stencil.holes], np.int64)
        self._at, (self._rank, self._side) = holes[::2].copy(), np.divmod(holes[1::2], 2)

    def print(
        self, kinds: Array, rows: Array, calls: Calls, ids: pa.Array, names: Names
    ) -> pa.Array:
        block = self._spans.take(arrow(kinds))
        out, starts = np.frombuffer(block.buffers()[2], np.uint8), offsets_of(block)
        tails = protobuf.tails(*calls.places_and_times(rows))
        unaligned(out, protobuf.TAIL)[starts[1:] - protobuf.TAIL] = np.frombuffer(
            tails.buffers()[2], f"V{protobuf.TAIL}"
        )
        _paste(out, starts[:-1] + self._id_at[kinds], Coded(ids, rows))
        counts = self._counts[kinds]
        holes = runs(self._firsts[kinds], counts)
        which = (
            names.named[names.first[rows].repeat(counts) + self._rank[holes]] + self._side[holes]
        )
        _paste(out, starts[:-1].repeat(counts) + self._at[holes], Coded(names.texts, which))
        return block


def _paste(out: Array, at: Integers, texts: Coded) -> None:
    offsets, data = offsets_of(texts.values), np.frombuffer(texts.values.buffers()[2], np.uint8)
    starts = offsets[texts.codes]
    copy_runs(out, at, data, starts, offsets[1:][texts.codes] - starts)
