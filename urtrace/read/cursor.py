"""Steps through the same value of many calls at once: into fields, elements, blobs and cases."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from urtrace.errors import UrtraceError
from urtrace.read.arrays import Array, is_constant, runs, split_by
from urtrace.read.chunks import MAX_HEAP
from urtrace.read.frame import Frame
from urtrace.read.heap import Heap, Places
from urtrace.read.keys import first_of
from urtrace.read.signatures import Signature
from urtrace.spec import layout, model
from urtrace.spec.model import Parameter, Shape, Spec

MAX_DEPTH = 16
LENGTH_MASK = (1 << 14) - 1
UNREADABLE, CUT = 1 << 14, 1 << 15
CONTENT_SIZE = 24

_CLOSE = 1 << 12
_FEW_CASES = 4  # for which a pass each is faster than a sort
_BLOB_ROOM = 10  # a blob's header and its first word

Siblings = dict[str, tuple[Shape, Places, int]]  # shape, where each owner starts, offset from there


@dataclass
class Budget:
    """The bytes that references may yet lead to. In a sound trace, no two share a blob."""

    left: int


class Scope(NamedTuple):
    spec: Spec
    budget: Budget
    siblings: Siblings
    depth: int = 0


@dataclass(slots=True)
class Cursor:
    scope: Scope
    places: Places
    offset: int  # from each place
    row: Array  # of the frame
    owner: Array | None  # index into the siblings' places, unless there is one value for each

    def __len__(self) -> int:
        return len(self.row)

    @property
    def heap(self) -> Heap:
        return self.places.heap

    @property
    def spec(self) -> Spec:
        return self.scope.spec

    @property
    def at(self) -> Array:
        return self.places.starts + self.offset

    def take(self, which: Array) -> "Cursor":
        """`which` is ascending."""
        if len(which) == len(self):
            return self
        owner = which if self.owner is None else self.owner.take(which)
        return Cursor(self.scope, self.places.take(which), self.offset, self.row.take(which), owner)

    def shift(self, offset: int) -> "Cursor":
        return Cursor(self.scope, self.places, self.offset + offset, self.row, self.owner)

    def repeat(self, counts: Array, step: int) -> "Cursor":
        if (counts == 1).all():
            return self
        which = np.repeat(np.arange(len(self)), counts)
        places = Places(self.heap, runs(self.at, counts, step), step)
        owner = which if self.owner is None else self.owner.take(which)
        return Cursor(self.scope, places, 0, self.row.take(which), owner)

    def read(self, dtype: str) -> Array:
        return self.places.read(self.offset, dtype)

    def size_of(self, shape: Shape) -> int:
        return layout.size_of(shape, self.spec)

    def integers(self, shape: Shape) -> Array:
        if isinstance(shape, model.Enum):
            signed = self.spec.enums[shape.name].signed
        else:
            signed = isinstance(shape, model.Int) and shape.signed
        size = self.size_of(shape)
        values = self.read(f"{'i' if signed else 'u'}{size if size in (1, 2, 4) else 8}")
        return values.astype(np.int64 if signed else np.uint64, copy=False)

    def fields(self, shape: model.Record) -> Iterator[tuple[model.Field, "Cursor"]]:
        fields = self.spec.records[shape.name].fields
        siblings = {f.name: (f.shape, self.places, self.offset + f.offset) for f in fields}
        inside = Cursor(
            self.scope._replace(siblings=siblings), self.places, self.offset, self.row, None
        )
        return ((field, inside.shift(field.offset)) for field in fields)

    def follow(self) -> "Blobs":
        references = self.read("u2")
        which = np.flatnonzero(references > 1)
        found = self.take(which)
        references = references if found is self else references.take(which)
        places, offset = found.places, found.offset
        if is_constant(references):
            offset += int(references[0])
        else:
            places, offset = Places(self.heap, found.at + references, _BLOB_ROOM), 0
        headers = places.read(offset, "u2")
        lengths = (headers & LENGTH_MASK).astype(np.int64)
        spec, budget, siblings, depth = self.scope
        cost = int(lengths.sum()) + 2 * len(which)
        broken = places.starts + lengths > self.heap.size - offset - 2
        if cost > budget.left or depth > MAX_DEPTH:
            broken[:] = True
        else:
            budget.left -= cost
        if broken.any():
            headers[broken], lengths[broken] = UNREADABLE, 0
        scope = Scope(spec, budget, siblings, depth + 1)
        return Blobs(
            which, Cursor(scope, places, offset + 2, found.row, found.owner), lengths, headers
        )

    def cases(
        self, choice: model.Choice, wanted: Callable[[Shape], object] = bool
    ) -> Iterator[tuple[Shape | None, Array]]:
        """Each shape that the selector picks, and for which of the values. Any that is not
        wanted is given as None."""
        shape, places, offset = self.scope.siblings[choice.selector]
        places = places if self.owner is None else places.take(self.owner)
        selector = Cursor(self.scope, places, offset, self.row, None)
        values = selector.integers(shape).astype(np.uint64, copy=False)
        return _by_shape(values, functools.partial(_case, choice, wanted))

    def links(self, lengths: Array) -> Iterator[tuple[Shape | None, Array]]:
        """Each record type among the links of a chain. None for a type that the spec lacks."""
        chain = self.spec.chain
        types = self.read("u4")
        for shape, which in _by_shape(
            types, lambda k: model.Record(chain[k]) if k in chain else None
        ):
            fits = lengths[which] >= (self.size_of(shape) if shape else 0)
            yield shape, which[fits]
            yield None, which[~fits]

    def properties(self, pointer: model.Pointer) -> Iterator[tuple[Shape | None, Array]]:
        """With the cursor on keys: each shape of value, and for which of the keys."""
        values = self.spec.properties[pointer.properties or ""].values
        keys = self.integers(pointer.target).astype(np.uint64, copy=False)
        shapes = {key % 2**64: shape for key, shape in values.items()}
        return _by_shape(keys, lambda key: shapes.get(key, pointer.target))


class Blobs(NamedTuple):
    which: Array  # of the references that were followed
    cursor: Cursor
    lengths: Array
    headers: Array

    def where(self, chosen: Array) -> "Blobs":
        if chosen.all():
            return self
        at = np.flatnonzero(chosen)
        return Blobs._make(column.take(at) for column in self)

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
    inputs, outputs, returned = frame.places_of(signature, rows)
    size = len(rows) * signature.inputs.size + len(returned) * signature.outputs.size
    if size > frame.heap.size + MAX_HEAP:
        raise UrtraceError(f"the trace is forged: calls of {signature.name!r} share their values")
    siblings: Siblings = {p.name: (p.shape, inputs, at) for p, at in signature.inputs.slots}
    scope = Scope(signature.spec, Budget(frame.heap.size), siblings)
    if chosen := [slot for slot in signature.inputs.slots if wanted(slot.parameter)]:
        everyone = returned if len(returned) == len(rows) else np.arange(len(rows))
        for parameter, offset in chosen:
            yield Slot(parameter, False, everyone, Cursor(scope, inputs, offset, rows, None))
    if chosen := [slot for slot in signature.outputs.slots if wanted(slot.parameter)]:
        siblings = siblings | {p.name: (p.shape, outputs, at) for p, at in signature.outputs.slots}
        cursor = Cursor(scope._replace(siblings=siblings), outputs, 0, rows, None).take(returned)
        for parameter, offset in chosen:
            yield Slot(parameter, True, returned, cursor.shift(offset))


def is_single(pointer: model.Pointer, spec: Spec) -> bool:
    """Whether it can only ever point to one element."""
    one = layout.size_of(pointer.target, spec) if pointer.in_bytes else 1
    return one in pointer.limits and not pointer.stride


def _case(choice: model.Choice, wanted: Callable[[Shape], object], value: int) -> Shape | None:
    cases = (
        case for case in reversed(choice.cases) if value in case.when or value - 2**64 in case.when
    )
    shape = next((case.shape for case in cases), choice.default)
    return shape if shape and wanted(shape) else None


def _by_shape(
    values: Array, shape_of: Callable[[int], Shape | None]
) -> Iterator[tuple[Shape | None, Array]]:
    if not len(values):
        return
    # Most selectors are one value, or a few that are close together.
    least, most = int(values.min()), int(values.max())
    if most - least < _CLOSE:
        codes = (values - least).astype(np.intp) if most > least else np.zeros(1, np.intp)
        used = np.flatnonzero(np.bincount(codes))
        selectors = [least + code for code in used.tolist()]
    else:
        codes = first_of(values)
        used = np.flatnonzero(codes == np.arange(len(values)))
        selectors = values[used].tolist()
    picked: dict[Shape | None, int] = {}
    cases = np.empty(used[-1] + 1, np.int32)
    cases[used] = [picked.setdefault(shape_of(value), len(picked)) for value in selectors]
    choices = list(picked)
    if len(choices) == 1:
        yield choices[0], np.arange(len(values))
        return
    picks = cases.take(codes)
    if len(choices) <= _FEW_CASES:
        yield from ((shape, np.flatnonzero(picks == n)) for n, shape in enumerate(choices))
    else:
        yield from ((choices[number], which) for number, which in split_by(picks))
