"""Decodes a value of any shape, for many calls at once, to Arrow."""

from typing import Protocol

import numpy as np
import pyarrow as pa

from urtrace.read import names
from urtrace.read.arrays import Array, offsets_of
from urtrace.read.arrow import arrow, numbers, texts
from urtrace.read.cursor import CONTENT_SIZE, CUT, UNREADABLE, Blobs, Cursor, is_single
from urtrace.read.merge import Part, merge
from urtrace.spec import layout, model
from urtrace.spec.model import Shape

ADDRESS = pa.opaque(pa.uint64(), "address", "urtrace")
NAME = pa.dictionary(pa.int32(), pa.string())
CONTENT = pa.struct([("content", NAME), ("hash", pa.string()), ("size", pa.uint64())])
HASH_SIZE = 16


class HandleNames(Protocol):
    def of(self, handle_type: str, addresses: Array, rows: Array) -> pa.Array:
        """Null for a null handle."""

    def if_live(self, handle_types: tuple[str, ...], words: Array, rows: Array) -> pa.Array:
        """Null for a word that is not a live handle."""


def is_content(arrow_type: pa.DataType) -> bool:
    return bool(arrow_type == CONTENT)


def contents(pointer: model.Pointer, cursor: Cursor) -> pa.Array:
    """With the cursor on the blobs of a pointer that is marked as content."""
    kinds = (
        texts([str(pointer.content)]).dictionary_encode().take(arrow(np.zeros(len(cursor), int)))
    )
    digests = cursor.heap.binary(cursor.at, np.full(len(cursor), HASH_SIZE))
    hashes = names.named(digests, bytes.hex).dictionary_decode()
    sizes = arrow(cursor.shift(HASH_SIZE).read("u8"))
    return pa.StructArray.from_arrays([kinds, hashes, sizes], type=CONTENT)


def strings(cursor: Cursor) -> pa.Array:
    """With the cursor on references to text. Text that was cut is given as far as it goes."""
    blobs = cursor.follow().readable()
    text = names.text(cursor.heap.binary(blobs.cursor.at, blobs.lengths))
    return merge([Part(blobs.which, text)], len(cursor))


class Decoder:
    def __init__(self, handles: HandleNames) -> None:
        self._handles = handles

    def parameter(self, shape: Shape, cursor: Cursor) -> pa.Array:
        if isinstance(shape, model.Choice):
            return self._choice(shape, cursor, in_place=False)
        return self.value(shape, cursor)

    def value(self, shape: Shape, cursor: Cursor) -> pa.Array:
        match shape:
            case model.Int():
                values = cursor.integers(shape)
                return arrow(values if shape.size == 8 else values.view(np.int64))
            case model.Bool():
                return arrow(cursor.integers(shape) != 0)
            case model.Float():
                with np.errstate(invalid="ignore"):  # a signalling NaN is a value like any other
                    return arrow(cursor.read(f"f{shape.size}").astype(float))
            case model.Enum():
                return names.enum_names(cursor.integers(shape), cursor.spec.enums[shape.name])
            case model.Handle():
                return self._handles.of(shape.type, cursor.integers(shape), cursor.row)
            case model.Char() | model.Byte():
                return self._run(shape, cursor, np.ones(len(cursor), np.int64))
            case model.Array():
                size = layout.size_of(shape, cursor.spec)
                return self._run(shape.element, cursor, np.full(len(cursor), size))
            case model.Record():
                fields = {f.name: self.value(f.shape, at) for f, at in cursor.fields(shape)}
                if not fields:
                    return pa.nulls(len(cursor))
                return pa.StructArray.from_arrays(list(fields.values()), list(fields))
            case model.Choice():
                return self._choice(shape, cursor, in_place=True)
            case model.Pointer() | model.Chain():
                return self._followed(shape, cursor)
            case _:
                return _addresses(cursor.integers(shape))

    def _choice(self, choice: model.Choice, cursor: Cursor, in_place: bool) -> pa.Array:
        fallback = model.Array(model.Byte(), choice.size) if in_place else None
        parts = [
            Part(which, self.value(shape, cursor.take(which)))
            for case, which in cursor.cases(choice)
            if (shape := case or fallback) and len(which)
        ]
        return merge(parts, len(cursor))

    def _followed(self, shape: model.Pointer | model.Chain, cursor: Cursor) -> pa.Array:
        blobs = cursor.follow()
        if not len(blobs.which):
            return pa.nulls(len(cursor))
        parts = []
        states = blobs.headers & (CUT | UNREADABLE)
        for state, mark in (0, "value"), (CUT, "cut"):
            if (chosen := states == state).any():
                some = blobs.where(chosen)
                parts.append(Part(some.which, self._blobs(shape, some), mark))
        if (chosen := states & UNREADABLE != 0).any():
            bad = blobs.where(chosen)
            pointers = bad.cursor.read("u8") * (bad.lengths == layout.WORD)
            parts.append(Part(bad.which, _addresses(pointers), "unreadable"))
        return merge(parts, len(cursor))

    def _blobs(self, shape: model.Pointer | model.Chain, blobs: Blobs) -> pa.Array:
        cursor, lengths = blobs.cursor, blobs.lengths
        if isinstance(shape, model.Chain):
            parts = [
                Part(which, self._link(record, cursor.take(which), lengths[which]))
                for record, which in cursor.links(lengths)
                if len(which)
            ]
        elif shape.content:
            which = np.flatnonzero(lengths == CONTENT_SIZE)
            parts = [Part(which, contents(shape, cursor.take(which)))]
        elif shape.properties:
            return self._properties(shape, blobs)
        elif shape.gathered and isinstance(shape.target, model.Record):
            which = np.flatnonzero(lengths >= cursor.size_of(shape.target))
            *_, (field, inside) = cursor.take(which).fields(shape.target)
            parts = [Part(which, self.value(field.shape, inside))]
        elif is_single(shape, cursor.spec):
            which = np.flatnonzero(lengths >= cursor.size_of(shape.target))
            parts = [Part(which, self.value(shape.target, cursor.take(which)))]
        else:
            return self._run(shape.target, cursor, lengths)
        return merge(parts, len(cursor))

    def _link(self, record: Shape | None, cursor: Cursor, lengths: Array) -> pa.Array:
        if record:
            return self.value(record, cursor)
        linked = np.flatnonzero(lengths >= 2 * layout.WORD)
        rest = self._followed(model.Chain(), cursor.take(linked).shift(layout.WORD))
        fields = [self.value(model.Int(4), cursor), merge([Part(linked, rest)], len(cursor))]
        return pa.StructArray.from_arrays(fields, ["stype", "pNext"])

    def _run(self, element: Shape, cursor: Cursor, lengths: Array) -> pa.Array:
        """Elements that lie side by side, in so many bytes."""
        if isinstance(element, model.Char):
            return names.text(cursor.heap.binary(cursor.at, lengths))
        if isinstance(element, model.Byte):
            return self._bytes(element, cursor, lengths)
        step = cursor.size_of(element)
        counts = lengths // step
        values = self.value(element, cursor.repeat(counts, step))
        return pa.ListArray.from_arrays(_offsets(counts), values)

    def _bytes(self, byte: model.Byte, cursor: Cursor, lengths: Array) -> pa.Array:
        words = np.flatnonzero(lengths == layout.WORD)
        if not byte.may_hold or not len(words):
            return cursor.heap.binary(cursor.at, lengths)
        maybe = cursor.take(words)
        found = self._handles.if_live(byte.may_hold, maybe.integers(model.Address()), maybe.row)
        handles = words[numbers(found.is_valid().cast(pa.uint8())).view(bool)]
        plain = np.delete(np.arange(len(cursor)), handles)
        binary = cursor.heap.binary(cursor.at[plain], lengths[plain])
        return merge([Part(plain, binary), Part(handles, found.drop_null())], len(cursor))

    def _properties(self, pointer: model.Pointer, blobs: Blobs) -> pa.Array:
        spec, step = blobs.cursor.spec, blobs.cursor.size_of(pointer.target)
        counts, keys = blobs.elements(2 * step)
        parts = [
            Part(which, self.value(shape or pointer.target, keys.take(which).shift(step)))
            for shape, which in keys.properties(pointer)
        ]
        enum = spec.enums[spec.properties[pointer.properties or ""].keys]
        key_names = names.enum_names(keys.integers(pointer.target), enum).dictionary_decode()
        return pa.MapArray.from_arrays(_offsets(counts), key_names, merge(parts, len(keys)))


def _offsets(counts: Array) -> pa.Array:
    return arrow(offsets_of(counts).astype(np.int32))


def _addresses(values: Array) -> pa.Array:
    return pa.ExtensionArray.from_storage(ADDRESS, arrow(values))
