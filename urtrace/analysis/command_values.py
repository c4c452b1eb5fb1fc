"""Reads the numbers among many calls' inputs by name, whether parameters or fields of records."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from urtrace.analysis.lifetimes import handle_keys
from urtrace.analysis.objects import FrameObjects
from urtrace.read.arrays import NONE, Array
from urtrace.read.cursor import Cursor, slots
from urtrace.read.signatures import Signature
from urtrace.spec import model
from urtrace.spec.model import Parameter, Shape

DIMENSIONS = 3
RECORD_DEPTH = 2


class Values:
    def __init__(self, objects: FrameObjects, signature: Signature, rows: Array) -> None:
        self.objects, self.signature, self.rows = objects, signature, rows
        self.function, self.spec = signature.function, signature.spec

    def __len__(self) -> int:
        return len(self.rows)

    def first(self, *names: str) -> str | None:
        return next((name for name in names if name in self._paths), None)

    def shape(self, name: str) -> Shape:
        return self._paths[name][0]

    def number(self, name: str) -> Array:
        """0 where a pointer to its record is null."""
        shape, cursor = self._find(name)
        return self._spread(cursor, cursor.integers(shape).view(np.int64), 0)

    def elements(self, name: str) -> tuple[Array, Cursor]:
        """How many each call's pointer leads to, and a cursor on them all."""
        shape, cursor = self._find(name)
        assert isinstance(shape, model.Pointer)
        blobs = cursor.follow().readable()
        counts, elements = blobs.elements(cursor.size_of(shape.target))
        return self._spread(blobs.cursor, counts, 0), elements

    def vector(self, name: str) -> tuple[Array, Array]:
        """An array or record of up to three numbers, padded with ones, and how many there are."""
        shape, cursor = self._find(name)
        vectors = np.ones((len(self), DIMENSIONS), np.int64)
        counts = np.full(len(self), DIMENSIONS)
        if isinstance(shape, model.Record):
            for axis, (field, inside) in zip(range(DIMENSIONS), cursor.fields(shape), strict=False):
                vectors[:, axis] = self._spread(inside, inside.integers(field.shape), 0)
        elif isinstance(shape, model.Pointer):
            blobs, size = cursor.follow().readable(), cursor.size_of(shape.target)
            counts = np.minimum(self._spread(blobs.cursor, blobs.lengths // size, 0), DIMENSIONS)
            for axis in range(counts.max(initial=0)):
                numbers = blobs.cursor.shift(axis * size).integers(shape.target).view(np.int64)
                vectors[:, axis] = np.where(
                    counts > axis, self._spread(blobs.cursor, numbers, 1), 1
                )
        return vectors, counts

    def handles(self, name: str) -> Array:
        """Positions in the frame's table of handles, or NONE. Of an array, the first."""
        shape, cursor = self._find(name)
        if isinstance(shape, model.Pointer):
            blobs = cursor.follow().readable()
            shape, cursor = shape.target, blobs.where(blobs.lengths > 0).cursor
        return self._spread(cursor, self.handles_at(shape, cursor), NONE)

    def handles_at(self, shape: Shape, cursor: Cursor) -> Array:
        assert isinstance(shape, model.Handle)
        objects, frame = self.objects, self.objects.frame
        number = objects.types.number(self.signature, shape.type)
        keys = handle_keys(frame.process[cursor.row], number, cursor.integers(shape))
        return objects.handles.timeline.latest(keys, frame.start[cursor.row])

    def _spread(self, cursor: Cursor, values: Array, missing: int) -> Array:
        if len(cursor) == len(self):
            return values
        spread = np.full(len(self), missing, values.dtype)
        spread[np.searchsorted(self.rows, cursor.row)] = values
        return spread

    def _find(self, name: str) -> tuple[Shape, Cursor]:
        _, parameter, fields = self._paths[name]
        frame, shape = self.objects.frame, parameter.shape
        cursor = next(slots(frame, self.signature, self.rows, lambda p: p is parameter)).cursor
        for field in fields:
            if isinstance(shape, model.Pointer):
                blobs, shape = cursor.follow().readable(), shape.target
                cursor = blobs.where(blobs.lengths >= cursor.size_of(shape)).cursor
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
        return fields | {p.name: (p.shape, p, ()) for p in inputs}

    def _fields(
        self, shape: Shape, path: tuple[model.Field, ...]
    ) -> Iterator[tuple[model.Field, ...]]:
        if isinstance(shape, model.Pointer) and shape.single:
            shape = shape.target
        if isinstance(shape, model.Record) and len(path) < RECORD_DEPTH:
            for field in self.spec.records[shape.name].fields:
                yield from self._fields(field.shape, (*path, field))
                yield (*path, field)
