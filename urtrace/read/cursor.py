"""Steps through the same value of many calls at once: into fields, elements, blobs and cases."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from urtrace.errors import UrtraceError
from urtrace.read.arrays import Array, runs, split_by
from urtrace.read.arrow import arrow, numbers
from urtrace.read.chunks import MAX_HEAP
from urtrace.read.frame import Frame
from urtrace.read.heap import Heap
from urtrace.read.signatures import Signature
from urtrace.spec import layout, model
from urtrace.spec.model import Parameter, Shape, Spec

MAX_DEPTH = 16
LENGTH_MASK = (1 << 14) - 1
UNREADABLE, CUT = 1 << 14, 1 << 15
STATUS_SIZE = 4
CONTENT_SIZE = 24

Siblings = dict[str, tuple[Shape, Array, int]]  # shape, where each owner starts, offset from there


@dataclass
class Budget:
    """The bytes that references may yet lead to. In a sound trace, no two share a blob."""

    left: int


@dataclass(frozen=True, slots=True)
class Cursor:
    heap: Heap
    spec: Spec
    budget: Budget
    at: Array
    row: Array  # of the frame
    siblings: Siblings
    owner: Array  # index into the siblings' positions
    depth: int = 0

    def __len__(self) -> int:
        return len(self.at)

    def take(self, which: Array) -> "Cursor":
        """`which` is ascending."""
        if len(which) == len(self):
            return self
        return self._moved(self.at[which], self.row[which], self.owner[which])

    def shift(self, offset: int) -> "Cursor":
        return self._moved(self.at + offset, self.row, self.owner) if offset else self

    def _moved(self, at: Array, row: Array, owner: Array) -> "Cursor":
        return Cursor(self.heap, self.spec, self.budget, at, row, self.siblings, owner, self.depth)

    def repeat(self, counts: Array, step: int) -> "Cursor":
        if (counts == 1).all():
            return self
        row, owner = np.repeat(self.row, counts), np.repeat(self.owner, counts)
        return replace(self, at=runs(self.at, counts, step), row=row, owner=owner)

    def size_of(self, shape: Shape) -> int:
        return layout.size_of(shape, self.spec)

    def integers(self, shape: Shape) -> Array:
        if isinstance(shape, model.Enum):
            signed = self.spec.enums[shape.name].signed
        else:
            signed = isinstance(shape, model.Int) and shape.signed
        size = self.size_of(shape)
        return self.heap.integers(self.at, size if size in (1, 2, 4) else 8, signed)

    def fields(self, shape: model.Record) -> Iterator[tuple[model.Field, "Cursor"]]:
        fields = self.spec.records[shape.name].fields
        siblings = {field.name: (field.shape, self.at, field.offset) for field in fields}
        inside = replace(self, siblings=siblings, owner=np.arange(len(self)))
        return ((field, inside.shift(field.offset)) for field in fields)

    def follow(self) -> "Blobs":
        references = self.heap.read(self.at, "u2")
        which = np.flatnonzero(references > 1)
        found = self.take(which)
        at = found.at + references[which] + 2
        headers = self.heap.read(at - 2, "u2")
        lengths = (headers & LENGTH_MASK).astype(np.int64)
        cost = int(lengths.sum()) + 2 * len(at)
        broken = at + lengths > self.heap.size
        if cost > self.budget.left or self.depth > MAX_DEPTH:
            broken[:] = True
        else:
            self.budget.left -= cost
        if broken.any():
            headers[broken], lengths[broken] = UNREADABLE, 0
        return Blobs(which, replace(found, at=at, depth=self.depth + 1), lengths, headers)

    def cases(self, choice: model.Choice) -> Iterator[tuple[Shape | None, Array]]:
        """Each shape that the selector picks, and for which of the values."""
        shape, starts, offset = self.siblings[choice.selector]
        selector = replace(self, at=starts[self.owner] + offset)
        values = selector.integers(shape).astype(np.uint64, copy=False)
        shapes = {value % 2**64: case.shape for case in choice.cases for value in case.when}
        return _by_shape(values, shapes, choice.default)

    def links(self, lengths: Array) -> Iterator[tuple[Shape | None, Array]]:
        """Each record type among the links of a chain. None for a type that the spec lacks."""
        records: dict[int, Shape] = {k: model.Record(name) for k, name in self.spec.chain.items()}
        for shape, which in _by_shape(self.heap.integers(self.at, 4), records, None):
            fits = lengths[which] >= (self.size_of(shape) if shape else 0)
            yield shape, which[fits]
            yield None, which[~fits]

    def properties(self, pointer: model.Pointer) -> Iterator[tuple[Shape | None, Array]]:
        """With the cursor on keys: each shape of value, and for which of the keys."""
        values = self.spec.properties[pointer.properties or ""].values
        keys = self.integers(pointer.target).astype(np.uint64, copy=False)
        return _by_shape(keys, {key % 2**64: s for key, s in values.items()}, pointer.target)


class Blobs(NamedTuple):
    which: Array  # of the references that were followed
    cursor: Cursor
    lengths: Array
    headers: Array

    def where(self, chosen: Array) -> "Blobs":
        if chosen.all():
            return self
        at = np.flatnonzero(chosen)
        return Blobs(self.which[at], self.cursor.take(at), self.lengths[at], self.headers[at])

    def readable(self) -> "Blobs":
        return self.where(self.headers & UNREADABLE == 0)

    def elements(self, size: int) -> tuple[Array, Cursor]:
        counts = self.lengths // size
        return counts, self.cursor.repeat(counts, size)


class Slot(NamedTuple):
    parameter: Parameter
    output: bool
    which: Array  # of the rows: outputs exist only for calls that returned
    cursor: Cursor


def slots(
    frame: Frame, signature: Signature, rows: Array, wanted: Callable[[Parameter], bool] = bool
) -> Iterator[Slot]:
    """The inputs, then the outputs, of some calls of one signature."""
    heap, budget = frame.heap, Budget(frame.heap.size)
    returned = np.flatnonzero(frame.returned[rows])
    size = len(rows) * signature.inputs.size + len(returned) * signature.outputs.size
    if size > heap.size + MAX_HEAP:
        raise UrtraceError(f"the trace is forged: calls of {signature.name!r} share their values")
    everyone = np.arange(len(rows))
    inputs = frame.inputs[rows]
    siblings: Siblings = {p.name: (p.shape, inputs, at) for p, at in signature.inputs.slots}
    cursor = Cursor(heap, signature.spec, budget, inputs, rows, siblings, everyone)
    for parameter, offset in signature.inputs.slots:
        if wanted(parameter):
            yield Slot(parameter, False, everyone, cursor.shift(offset))
    if places := [slot for slot in signature.outputs.slots if wanted(slot.parameter)]:
        outputs = frame.outputs[rows] + frame.failed[rows] * STATUS_SIZE
        siblings = siblings | {p.name: (p.shape, outputs, at) for p, at in signature.outputs.slots}
        cursor = replace(cursor, at=outputs, siblings=siblings).take(returned)
        for parameter, offset in places:
            yield Slot(parameter, True, returned, cursor.shift(offset))


def is_single(pointer: model.Pointer, spec: Spec) -> bool:
    """Whether it can only ever point to one element."""
    one = layout.size_of(pointer.target, spec) if pointer.in_bytes else 1
    return one in pointer.limits and not pointer.stride


def _by_shape(
    values: Array, shapes: dict[int, Shape], default: Shape | None
) -> Iterator[tuple[Shape | None, Array]]:
    encoded = arrow(values).dictionary_encode()
    distinct, codes = encoded.dictionary.to_pylist(), numbers(encoded.indices)
    picked: dict[Shape | None, int] = {}
    cases = [picked.setdefault(shapes.get(value, default), len(picked)) for value in distinct]
    choices = list(picked)
    for number, which in split_by(np.array(cases, np.int32).take(codes)):
        yield choices[number], which
