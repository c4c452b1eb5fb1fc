"""Reads a few parameters of many calls of one function, found by patterns of their names."""

import numpy as np
import pyarrow as pa

from urtrace.analysis.roles import matches
from urtrace.read import values
from urtrace.read.arrays import Array
from urtrace.read.cursor import Cursor, Slot, slots
from urtrace.read.frame import Frame
from urtrace.read.search import Search
from urtrace.read.signatures import Signature
from urtrace.spec import model

_CONTENTS = Search(lambda shape, _: isinstance(shape, model.Pointer) and bool(shape.content))


def has_contents(signature: Signature) -> bool:
    return bool(_CONTENTS.parameters(signature))


class Parameters:
    """Each answer has a value for every row, which is 0 where there is none to read."""

    def __init__(self, frame: Frame, signature: Signature, rows: Array) -> None:
        self.frame, self.signature, self.rows = frame, signature, rows

    def find(self, pattern: str) -> model.Parameter | None:
        found = (p for p in self.signature.function.parameters if matches(pattern, p.name))
        return next(found, None)

    def slot(self, pattern: str) -> Slot | None:
        wanted = self.find(pattern)
        return next(slots(self.frame, self.signature, self.rows, lambda p: p is wanted), None)

    def number(self, pattern: str, member: int = 0) -> Array:
        """A value, or that member of a record or a list, in place or behind a pointer."""
        if not (found := self._locate(pattern)):
            return np.zeros(len(self.rows), np.uint64)
        shape, cursor = found
        if isinstance(shape, model.Pointer):
            shape, cursor = follow(shape, cursor, member)
        if isinstance(shape, model.Record):
            field, cursor = list(cursor.fields(shape))[member]
            shape = field.shape
        return self._spread(cursor, cursor.integers(shape).astype(np.uint64, copy=False), 0)

    def is_one_of(self, pattern: str, names: str) -> Array:
        """Whether an enum has a value whose name matches `names`."""
        parameter = self.find(pattern)
        if not parameter or not isinstance(parameter.shape, model.Enum):
            return np.zeros(len(self.rows), bool)
        known = self.signature.spec.enums[parameter.shape.name].values
        return np.isin(self.number(pattern), [v for n, v in known.items() if matches(names, n)])

    def text(self, pattern: str) -> pa.Array:
        slot = self.slot(pattern)
        return values.strings(slot.cursor) if slot else pa.nulls(len(self.rows))

    def contents(self) -> list[tuple[int, str, str]]:
        """The row, kind and hash of each source, IL, binary or log."""
        found: list[tuple[int, str, str]] = []
        for slot in slots(self.frame, self.signature, self.rows):
            for pointer, cursor in _CONTENTS.find(slot.parameter.shape, slot.cursor):
                assert isinstance(pointer, model.Pointer)
                kinds, digests, _ = values.contents(pointer, cursor).flatten()
                found += zip(
                    cursor.row.tolist(), kinds.to_pylist(), digests.to_pylist(), strict=True
                )
        return found

    def _locate(self, pattern: str) -> tuple[model.Shape, Cursor] | None:
        slot = self.slot(pattern)
        return (slot.parameter.shape, slot.cursor) if slot else None

    def _spread(self, cursor: Cursor, values: Array, missing: int) -> Array:
        """From a value for each call that the cursor still has to one for every row."""
        if len(cursor) == len(self.rows):
            return values
        spread = np.full(len(self.rows), missing, values.dtype)
        spread[np.searchsorted(self.rows, cursor.row)] = values
        return spread


def follow(pointer: model.Pointer, cursor: Cursor, member: int = 0) -> tuple[model.Shape, Cursor]:
    """A record, or that member of a list, for the calls that have one."""
    blobs, size = cursor.follow().readable(), cursor.size_of(pointer.target)
    skip = 0 if isinstance(pointer.target, model.Record) else member * size
    return pointer.target, blobs.where(blobs.lengths >= skip + size).cursor.shift(skip)


def members(cursor: Cursor, record: model.Record) -> dict[str, tuple[model.Shape, Cursor]]:
    return {field.name: (field.shape, inside) for field, inside in cursor.fields(record)}
