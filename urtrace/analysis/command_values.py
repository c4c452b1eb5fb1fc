"""The inputs of many commands by exact name, whether parameters or fields of records."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from urtrace.analysis.objects import FrameObjects
from urtrace.analysis.parameters import Parameters, follow
from urtrace.read.arrays import NONE, Array
from urtrace.read.cursor import Cursor, slots
from urtrace.read.signatures import Signature
from urtrace.spec import APIS, model, overlay
from urtrace.spec.model import Parameter, Shape

DIMENSIONS = 3
RECORD_DEPTH = 2


class Values(Parameters):
    def __init__(self, objects: FrameObjects, signature: Signature, rows: Array) -> None:
        super().__init__(objects.frame, signature, rows)
        self.objects, self.function, self.spec = objects, signature.function, signature.spec

    def __len__(self) -> int:
        return len(self.rows)

    def first(self, *names: str) -> str | None:
        return next((name for name in names if name in self._paths), None)

    def shape(self, name: str) -> Shape:
        return self._paths[name][0]

    def signed(self, name: str, member: int = 0) -> Array:
        return self.number(name, member).view(np.int64)

    def elements(self, name: str) -> tuple[Array, Cursor]:
        """How many each call's pointer leads to, and a cursor on them all."""
        shape, cursor = self._find(name)
        assert isinstance(shape, model.Pointer)
        blobs = cursor.follow().readable()
        counts, elements = blobs.elements(cursor.size_of(shape.target))
        return self._spread(blobs.cursor, counts, 0), elements

    def vector(self, name: str) -> tuple[Array, Array]:
        """An array or record of up to three numbers, padded with ones, and how many there are."""
        shape = self.shape(name)
        counts = np.full(len(self), DIMENSIONS)
        if isinstance(shape, model.Pointer):
            blobs = (cursor := self._find(name)[1]).follow().readable()
            lengths = self._spread(blobs.cursor, blobs.lengths, 0)
            counts = np.minimum(lengths // cursor.size_of(shape.target), DIMENSIONS)
        elif isinstance(shape, model.Record):
            counts = np.minimum(counts, len(self.spec.records[shape.name].fields))
        vectors = np.ones((len(self), DIMENSIONS), np.int64)
        for axis in range(counts.max(initial=0)):
            vectors[:, axis] = np.where(counts > axis, self.signed(name, axis), 1)
        return vectors, counts

    def handles(self, name: str, offset: int | None = None) -> Array:
        """Positions in the frame's table of handles, or NONE. Of an array, the first, and of a
        record, the field at `offset`."""
        shape, cursor = self._find(name)
        if isinstance(shape, model.Pointer):
            shape, cursor = follow(shape, cursor)
        if isinstance(shape, model.Record):
            shape, cursor = next(
                (f.shape, at) for f, at in cursor.fields(shape) if f.offset == offset
            )
        return self._spread(cursor, self.handles_at(shape, cursor), NONE)

    def handles_at(self, shape: Shape, cursor: Cursor) -> Array:
        assert isinstance(shape, model.Handle)
        number = self.objects.types.number(self.signature, shape.type)
        return self.objects.look_up(number, cursor.integers(shape), cursor.row, output=False)

    def _locate(self, pattern: str) -> tuple[Shape, Cursor] | None:
        return self._find(pattern) if pattern in self._paths else super()._locate(pattern)

    def _find(self, name: str) -> tuple[Shape, Cursor]:
        _, parameter, fields = self._paths[name]
        frame, shape = self.objects.frame, parameter.shape
        cursor = next(slots(frame, self.signature, self.rows, lambda p: p is parameter)).cursor
        for field in fields:
            if isinstance(shape, model.Pointer):
                shape, cursor = follow(shape, cursor)
            shape, cursor = field.shape, cursor.shift(field.offset)
        return shape, cursor

    @cached_property
    def _paths(self) -> dict[str, tuple[Shape, Parameter, tuple[model.Field, ...]]]:
        """A parameter hides a field of the same name."""
        inputs = [p for p in self.function.parameters if p.direction != "out"]
        fields = {
            path[-1].name: (path[-1].shape, parameter, path)
            for parameter in reversed(inputs)
            for path in self._fields(parameter.shape, ())
        }
        paths = fields | {p.name: (p.shape, p, ()) for p in inputs}
        synonyms = overlay.load(self.spec.api).synonyms if self.spec.api in APIS else {}
        return {usual: paths[own] for usual, own in synonyms.items() if own in paths} | paths

    def _fields(
        self, shape: Shape, path: tuple[model.Field, ...]
    ) -> Iterator[tuple[model.Field, ...]]:
        if isinstance(shape, model.Pointer) and shape.single:
            shape = shape.target
        if isinstance(shape, model.Record) and len(path) < RECORD_DEPTH:
            for field in self.spec.records[shape.name].fields:
                yield from self._fields(field.shape, (*path, field))
                yield (*path, field)
