"""Decoded arguments as text or JSON: the one place that says how a value is written."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from urtrace.errors import UrtraceError
from urtrace.export import scalars
from urtrace.export.columns import (
    BYTES,
    Coded,
    Integers,
    coded,
    coded_if_repeating,
    flat,
    glue,
    numbers,
    present,
    scatter,
)
from urtrace.export.pieces import Piece, Plain
from urtrace.export.rows import join, join_lists
from urtrace.read.arrow import arrow
from urtrace.read.contents import Contents
from urtrace.read.values import ADDRESS, is_content

SOURCE_LIMIT = 256 * 1024


class Text:
    """Values as a C programmer reads them."""

    null = "NULL"
    comma = ", "
    cut = ("", "...(cut)")
    unreadable = ("<unreadable ", ">")

    def render(self, column: pa.Array | pa.ChunkedArray) -> Coded:
        """The text of each value. Null stays null."""
        array = flat(column)
        kind = array.type
        if kind == ADDRESS:
            return coded_if_repeating(array.storage).map(scalars.address).map(self.word)
        if pa.types.is_union(kind):
            parts = [(rows, self.member(name, values)) for name, rows, values in members(array)]
            return scatter(parts, len(array))
        if is_content(kind):
            return self.content(array)
        if pa.types.is_struct(kind):
            return self.record(array)
        if pa.types.is_map(kind):
            return self._properties(array)
        if pa.types.is_nested(kind):
            return self._list(array)
        if pa.types.is_binary(kind) or pa.types.is_large_binary(kind):
            return self.binary(array)
        convert = self.name if pa.types.is_dictionary(kind) else self._scalar
        return coded_if_repeating(array).map(convert)

    def member(self, name: str, values: pa.Array) -> Coded:
        text = self.render(values)
        marks = {"cut": self.cut, "unreadable": self.unreadable}.get(name)
        return text.or_else(self.null).between(*marks) if marks else text

    def fields(self, names: list[str], columns: list[pa.Array]) -> list[Plain]:
        pieces: list[Plain] = []
        for name, column in zip(names, columns, strict=True):
            pieces += [self.comma, self.key(name), self.render(column).or_else(self.null)]
        return pieces[1:]

    def record(self, array: pa.Array) -> Coded:
        pieces = self.fields([field.name for field in array.type], _children(array))
        return join(["{", *pieces, "}"], len(array)).only(present(array))

    def content(self, array: pa.Array) -> Coded:
        kind, digest, size = array.flatten()
        name = coded(digest).map(lambda hashes: pc.binary_slice(scalars.bare(hashes), 0, 8))
        pieces: list[Piece] = ["<", self.render(kind), " ", name, ", ", self.render(size)]
        return join([*pieces, " bytes>"], len(array)).only(present(array))

    def key(self, name: str) -> str:
        return f"{scalars.printable(name)}="

    def keys(self, names: pa.Array) -> pa.Array:
        return glue(scalars.bare(names), "=")

    def word(self, words: pa.Array) -> pa.Array:
        return words

    def binary(self, array: pa.Array) -> Coded:
        return coded_if_repeating(array).map(scalars.hex_digits).between("<", ">")

    def real(self, values: pa.Array) -> pa.Array:
        return scalars.decimal(values)

    def name(self, names: pa.Array) -> pa.Array:
        return scalars.bare(names)

    def _scalar(self, values: pa.Array) -> pa.Array:
        if pa.types.is_string(values.type) or pa.types.is_large_string(values.type):
            return scalars.quoted(values)
        if pa.types.is_floating(values.type):
            return self.real(values)
        return scalars.decimal(values)

    def _list(self, array: pa.Array) -> Coded:
        offsets, span = _items(array)
        items = self.render(array.values[span]).or_else(self.null)
        return join_lists(items, offsets, self.comma).between("[", "]").only(present(array))

    def _properties(self, array: pa.Array) -> Coded:
        offsets, span = _items(array)
        keys, values = _children(array.values[span])
        pair = [coded(keys).map(self.keys), self.render(values).or_else(self.null)]
        pairs = join_lists(join(pair, len(keys)), offsets, self.comma)
        return pairs.between("{", "}").only(present(array))


class Json(Text):
    null = "null"
    comma = ","
    cut = ('{"cut":', "}")
    unreadable = ('{"unreadable":', "}")

    def content(self, array: pa.Array) -> Coded:
        return self.record(array)

    def key(self, name: str) -> str:
        return f"{scalars.quote(name)}:"

    def keys(self, names: pa.Array) -> pa.Array:
        return glue(scalars.quoted(names), ":")

    def word(self, words: pa.Array) -> pa.Array:
        return glue('"', words, '"')

    def binary(self, array: pa.Array) -> Coded:
        return coded_if_repeating(array).map(scalars.hex_digits).map(self.word)

    def real(self, values: pa.Array) -> pa.Array:
        text = scalars.decimal(values)
        return pc.if_else(pc.is_finite(values), text, self.word(text))

    def name(self, names: pa.Array) -> pa.Array:
        return scalars.quoted(names)


@dataclass
class Outbound(Text):
    """Text that leaves the machine: the program's data and code only if the user asked."""

    data: bool = False
    sources: Contents | None = None

    def binary(self, array: pa.Array) -> Coded:
        if self.data:
            return super().binary(array)
        return coded(pc.binary_length(array)).map(scalars.decimal).between("<", " bytes>")

    def content(self, array: pa.Array) -> Coded:
        described = super().content(array)
        if self.sources is None:
            return described
        kind, digest, _ = array.flatten()
        is_text = pc.is_in(kind.cast(pa.string()), pa.array(["source", "log"]))
        hashes = coded(pc.if_else(is_text, digest, None))
        texts = [h and _source(self.sources, h) for h in hashes.values.to_pylist()]
        pieces = [described, Coded(pa.array(texts, BYTES), hashes.codes)]
        return join(pieces, len(array)).only(present(array))


def members(union: pa.Array) -> list[tuple[str, Integers, pa.Array]]:
    """Each member of a union that is in use: its name, the rows that hold it, and their values."""
    size, start = len(union), union.offset
    _, code_buffer, offset_buffer = union.buffers()[:3]
    if not size:
        return []
    codes = np.frombuffer(code_buffer, np.int8, size, start)
    offsets = np.frombuffer(offset_buffer, np.int32, size, 4 * start)
    used = [
        (int(code), np.flatnonzero(codes == code)) for code in np.flatnonzero(np.bincount(codes))
    ]
    return [(union.type[i].name, rows, _member(union.field(i), offsets[rows])) for i, rows in used]


def _member(values: pa.Array, offsets: Integers) -> pa.Array:
    is_whole = len(offsets) == len(values) and (offsets[1:] > offsets[:-1]).all()
    return values if is_whole else values.take(arrow(offsets))


def _children(struct: pa.Array) -> list[pa.Array]:
    """Not `flatten`, which aborts the process on a union in a struct that may have nulls."""
    return [struct.field(number) for number in range(struct.type.num_fields)]


def _items(array: pa.Array) -> tuple[Integers, slice]:
    offsets = numbers(array.offsets)
    return offsets - offsets[0], slice(int(offsets[0]), int(offsets[-1]))


def _source(contents: Contents, digest: str) -> str:
    try:
        data = contents.read(digest)
    except UrtraceError:
        return " (missing from the trace)"
    text = data[:SOURCE_LIMIT].rstrip(b"\0").decode(errors="replace")
    return f"\n{text}{Text.cut[1] if len(data) > SOURCE_LIMIT else ''}"
