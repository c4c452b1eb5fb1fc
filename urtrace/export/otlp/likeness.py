"""Which calls of a batch differ in nothing but the objects and addresses that they name.

A program repeats itself: of a million calls, a few hundred are different in any other way. That
shows in their recorded bytes, with no decoding.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from urtrace.analysis.objects import FrameObjects
from urtrace.export import scalars
from urtrace.export.columns import BYTES, Coded, coded, from_buffer, numbers, offsets_of
from urtrace.export.otlp.ids import scramble
from urtrace.read import arrays
from urtrace.read.arrays import NONE, Array, firsts, mix, split_by, stable_order, unaligned
from urtrace.read.arrow import arrow
from urtrace.read.cursor import Cursor, slots
from urtrace.read.frame import Frame
from urtrace.read.search import Search
from urtrace.spec.model import Address, Byte, Pointer, Shape, Spec

# An object that one call in 128 names, and at least 32 do, is part of what makes calls alike.
_HOUSEHOLD_SHARE, _HOUSEHOLD_LEAST = 128, 32


class Names(NamedTuple):
    """The objects and addresses that each row of a frame names. A row has each of them once."""

    # At 2n the number of an object or an address, and at 2n + 1 that of its translation.
    # Empty where there is none, or where rows that are alike all have the same.
    texts: pa.Array
    kinds: Coded  # what stands before each text, such as `event#`
    named: Array  # row after row, even places in `texts`
    mentions: Array  # for each of those, how many of the row's arguments hold it
    first: Array  # where each row starts in `named`, and where the last one ends

    def of(self, row: int) -> Iterator[tuple[int, bytes, bytes, int]]:
        """Each one's place among the row's, its kind and text, and how often a span shows it."""
        for place, at in enumerate(range(self.first[row], self.first[row + 1])):
            own = int(self.named[at])
            kinds = [self.kinds.values[code].as_py() for code in self.kinds.codes[own : own + 2]]
            outer, inner = self.texts[own : own + 2].to_pylist()
            if outer:
                yield 2 * place, kinds[0], outer, int(self.mentions[at]) + bool(inner)
            if inner:
                yield 2 * place + 1, kinds[1], inner, 1


class Likeness(NamedTuple):
    # Rows that agree in all of these have the same arguments, translations and kernel, but for
    # their names, which are equally many and equally long. Values compare between batches too.
    columns: list[Coded]
    names: Names


class Comparer:
    def __init__(self, with_values: bool) -> None:
        """Unless `with_values`, raw bytes count only by their number."""

        def wanted(shape: Shape, _: Spec) -> bool:
            return isinstance(shape, Address) or (not with_values and _is_raw(shape))

        self._search = Search(wanted, chains=False, follows=False)

    def compare(self, objects: FrameObjects) -> Likeness:
        frame, table = objects.frame, objects.handles.table
        data = frame.heap.data.copy()
        rows, at = self._find_addresses_and_blank(frame, data)
        addresses = coded(frame.heap.read(at, "u8"))
        known = np.flatnonzero(objects.found >= 0)
        found = objects.found[known]
        often = max(len(frame) // _HOUSEHOLD_SHARE, _HOUSEHOLD_LEAST)
        is_household = np.bincount(found, minlength=len(table)) >= often
        texts, kinds, forms = _texts(objects, is_household, addresses.values)

        rows, at = np.r_[objects.mentions.row[known], rows], np.r_[objects.mentions.at[known], at]
        pairs = rows << 32 | np.r_[found, addresses.codes + len(table)]
        order = np.argsort(pairs, kind="stable")  # as a call's translations are listed
        pairs, at = pairs[order], at[order].clip(max=frame.heap.size)
        starts = np.flatnonzero(firsts(pairs))
        rows, things = (distinct := pairs[starts]) >> 32, distinct & 0xFFFFFFFF
        first = arrays.offsets_of(np.bincount(rows, minlength=len(frame)))
        mentions = np.diff(starts, append=len(pairs))
        marks = forms[things] + np.arange(len(rows)) - first[rows]
        unaligned(data, 8)[at] = marks.repeat(mentions).view("V8")

        kernels = np.append(table["kernel_name"], NONE)[objects.kernels]
        outline = np.diff(arrays.offsets_of(scramble(marks))[first])  # holds in a damaged heap too
        columns = [*_records(frame, data), coded(mix(frame.signature, kernels, outline))]
        return Likeness(columns, Names(texts, kinds, 2 * things, mentions, first))

    def _find_addresses_and_blank(self, frame: Frame, data: Array) -> tuple[Array, Array]:
        """The row and the place in the heap of each address that is not null."""
        found = [np.empty((2, 0), np.int64)]
        for signature, rows in frame.groups(self._search.parameters):
            wanted = self._search.parameters(signature)
            for slot in slots(frame, signature, rows, lambda p: p.name in wanted):  # noqa: B023
                for shape, cursor in self._search.find(slot.parameter.shape, slot.cursor):
                    if isinstance(shape, Address):
                        found.append(np.stack([cursor.row, cursor.at]))
                    else:
                        _blank(data, cursor)
        rows, at = np.concatenate(found, axis=1)
        given = frame.heap.read(at, "u8") != 0
        return rows[given], at[given]


def _is_raw(shape: Shape) -> bool:
    return isinstance(shape, Pointer) and isinstance(shape.target, Byte) and not shape.content


def _blank(data: Array, references: Cursor) -> None:
    blobs = references.follow().readable()
    for size, which in split_by(blobs.lengths):
        if size:
            unaligned(data, size)[blobs.cursor.at[which]] = np.void(size)
    if references.scope.depth:  # inside a record, where the rest of the pointer is left
        unaligned(data, 6)[references.at.clip(max=len(data) - 8) + 2] = np.void(6)


def _texts(
    objects: FrameObjects, is_household: Array, addresses: pa.Array
) -> tuple[pa.Array, Coded, Array]:
    """`Names.texts` and `kinds`, and for each pair of them a hash of what must be alike."""
    table, types, more = objects.handles.table, objects.types, 2 * len(addresses)
    number = np.stack([table["number"], table["inner_number"]], axis=1)
    kind = np.stack([table["type"], table["inner_type"]], axis=1)
    absent = np.stack([is_household, is_household | (table["inner"] < 0)], axis=1)
    alternate = np.arange(more)
    shown = scalars.address(addresses).take(arrow(alternate // 2, alternate % 2 == 1))
    texts = pa.concat_arrays([scalars.decimal(arrow(number.ravel(), absent.ravel())), shown])
    sizes = np.diff(offsets_of(texts)).reshape(-1, 2)
    sizes[: len(table)][is_household] = ~number[is_household]
    codes = np.r_[types.kind_of[kind.ravel()], np.full(more, len(types.kinds))]
    prefixes = pa.array([*(f"{name}#" for name in types.kinds), ""], BYTES)
    kind = np.r_[kind, np.zeros((len(addresses), 2), kind.dtype)]
    return texts, Coded(prefixes, codes), scramble(mix(*sizes.T, *kind.T))


def _records(frame: Frame, data: Array) -> list[Coded]:
    """The bytes of each row's inputs and outputs. Each reaches up to the next that is known."""
    has_inputs, has_outputs = np.zeros((2, len(frame.signatures)), bool)
    for number in frame.called:
        signature = frame.signatures[number]
        has_inputs[number], has_outputs[number] = signature.inputs.size, signature.outputs.size
    inputs = np.flatnonzero(has_inputs[frame.signature])
    outputs = np.flatnonzero(has_outputs[frame.signature] & frame.returned | frame.failed)
    others = frame.other_inputs()
    starts = np.r_[others, frame.inputs(inputs), frame.outputs(outputs)].clip(max=frame.heap.size)
    order = stable_order(starts)
    pieces = from_buffer(data, np.r_[starts[order], frame.heap.size]).dictionary_encode()
    unpadded = pc.ascii_rtrim(pieces.dictionary.view(pa.large_string()), "\0")  # ends of chunks
    values = pa.concat_arrays([pa.nulls(1, BYTES), unpadded.view(BYTES)])
    codes = np.zeros(2 * len(frame) + 1, np.int32)
    places = np.r_[np.full(len(others), -1), inputs, outputs + len(frame)]
    codes[places[order]] = numbers(pieces.indices) + 1
    return [Coded(values, half) for half in np.split(codes[:-1], 2)]
