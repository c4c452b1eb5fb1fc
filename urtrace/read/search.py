"""Finds the handles or contents in a value, at any depth, without decoding the rest."""

import functools
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from urtrace.read.cursor import CONTENT_SIZE, Cursor
from urtrace.read.signatures import Signature
from urtrace.spec import layout, model
from urtrace.spec.model import Shape, Spec


class Search:
    """Looks for shapes that `wanted` accepts: values in place, or pointers to bytes or content."""

    def __init__(
        self, wanted: Callable[[Shape, Spec], bool], chains: bool = True, follows: bool = True
    ) -> None:
        """Unless it `follows`, a wanted pointer is found as its reference."""
        self._wanted, self._follows = wanted, follows
        self._chains = chains
        self._by_identity: dict[tuple[int, int], tuple[bool, Shape]] = {}
        self._parameters: dict[Signature, set[str]] = {}
        self._reaches: dict[int, tuple[Spec, Callable[[Shape], bool]]] = {}

    def reaches(self, shape: Shape, spec: Spec) -> bool:
        """Whether a value of this shape can hold what is wanted."""
        # By identity first: hashing a shape walks all of it.
        if known := self._by_identity.get((id(shape), id(spec))):
            return known[0]
        if id(spec) not in self._reaches:
            self._reaches[id(spec)] = spec, functools.cache(functools.partial(self._walk, spec))
        found = self._reaches[id(spec)][1](shape)
        if isinstance(shape, model.Choice | model.Pointer):  # only specs make these, and they last
            self._by_identity[id(shape), id(spec)] = found, shape
        return found

    def parameters(self, signature: Signature) -> set[str]:
        """Those that can hold what is wanted."""
        if signature not in self._parameters:
            slots = signature.inputs.slots + signature.outputs.slots
            names = {p.name for p, _ in slots if self.reaches(p.shape, signature.spec)}
            self._parameters[signature] = names
        return self._parameters[signature]

    def _walk(self, spec: Spec, shape: Shape) -> bool:
        # Any chain can hold every record that can be chained, so those are walked only once.
        is_chain = isinstance(shape, model.Chain)
        for inner in shapes_in([shape], spec, chains=is_chain and self._chains):
            if self._wanted(inner, spec):
                return True
            if isinstance(inner, model.Chain) and not is_chain and self.reaches(inner, spec):
                return True
        return False

    def find(self, shape: Shape | None, cursor: Cursor) -> Iterator[tuple[Shape, Cursor]]:
        """For a pointer, the cursor is on its blobs: contents, or bytes that are one word long."""
        if shape is None or not len(cursor) or not self.reaches(shape, cursor.spec):
            return
        match shape:
            case model.Pointer() if self._follows or not self._wanted(shape, cursor.spec):
                yield from self._behind(shape, cursor)
            case model.Record():
                for field, inside in cursor.fields(shape):
                    yield from self.find(field.shape, inside)
            case model.Array():
                counts = np.full(len(cursor), shape.count)
                elements = cursor.repeat(counts, cursor.size_of(shape.element))
                yield from self.find(shape.element, elements)
            case model.Choice():
                for case, which in cursor.cases(shape, lambda s: self.reaches(s, cursor.spec)):
                    yield from self.find(case, cursor.take(which)) if case else ()
            case model.Chain():
                blobs = cursor.follow().readable()
                for record, which in blobs.cursor.links(blobs.lengths):
                    yield from self.find(record, blobs.cursor.take(which))
            case _:
                yield shape, cursor

    def _behind(self, pointer: model.Pointer, cursor: Cursor) -> Iterator[tuple[Shape, Cursor]]:
        blobs = cursor.follow().readable()
        if not len(blobs.which):
            return
        step = cursor.size_of(pointer.target)
        if self._wanted(pointer, cursor.spec):
            size = CONTENT_SIZE if pointer.content else layout.WORD
            yield pointer, blobs.where(blobs.lengths == size).cursor
        elif pointer.properties:
            keys = blobs.elements(2 * step)[1]
            for shape, which in keys.properties(pointer):
                yield from self.find(shape, keys.take(which).shift(step))
        else:
            yield from self.find(pointer.target, blobs.elements(step)[1])


def shapes_in(shapes: Iterable[Shape], spec: Spec, chains: bool = True) -> Iterator[Shape]:
    """These, and every shape that they can hold at any depth, once each."""
    seen = set(shapes)
    waiting = list(seen)
    while waiting:
        yield (shape := waiting.pop())
        if chains or not isinstance(shape, model.Chain):
            inside = set(_inside(shape, spec)) - seen
            seen |= inside
            waiting += inside


def _inside(shape: Shape, spec: Spec) -> list[Shape]:
    match shape:
        case model.Pointer(content=str()):
            return []
        case model.Pointer(properties=str(name)):
            return list(spec.properties[name].values.values())
        case model.Pointer():
            return [shape.target]
        case model.Array():
            return [shape.element]
        case model.Record():
            return [field.shape for field in spec.records[shape.name].fields]
        case model.Chain():
            return [model.Record(name) for name in spec.chain.values()]
        case model.Choice():
            return [case.shape for case in shape.cases] + ([shape.default] if shape.default else [])
        case _:
            return []
