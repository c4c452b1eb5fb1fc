"""Every place where a frame's calls pass or return a handle."""

import functools
import threading
from collections.abc import Collection, Iterator
from typing import NamedTuple

import numpy as np

from urtrace.analysis.tracking import Tracking
from urtrace.read.arrays import Array, mix
from urtrace.read.cursor import slots
from urtrace.read.frame import Frame
from urtrace.read.keys import first_of
from urtrace.read.search import Search, shapes_in
from urtrace.read.signatures import Signature
from urtrace.spec import model
from urtrace.spec.model import Parameter, Shape, Spec

USES, CREATES, RETAINS, RELEASES, DESTROYS, MAY_USE = range(6)
EFFECTS = {"creates": CREATES, "retains": RETAINS, "releases": RELEASES, "destroys": DESTROYS}
_FREES_ITSELF = "pfn_free_func"  # a call that is given this leaves the freeing to it


class HandleTypes:
    """Numbers the handle types of every layer, and their kinds."""

    def __init__(self) -> None:
        self.apis: list[str] = []
        self.names: list[str] = []
        self.kinds: list[str] = []
        self.kind_of: Array = np.empty(0, np.int32)
        self.releasable: list[bool] = []
        self._numbers: dict[tuple[str, str], int] = {}
        self._released: dict[tuple[str, str], set[str]] = {}
        self._lock = threading.Lock()  # batches may be read ahead in another thread

    def number(self, signature: Signature, name: str) -> int:
        with self._lock:
            if (signature.api, name) not in self._numbers:
                self._numbers[signature.api, name] = len(self.names)
                self.apis.append(signature.api)
                self.names.append(name)
                self.releasable.append(name in self._released_by(signature))
                if (kind := signature.spec.handles[name].kind) not in self.kinds:
                    self.kinds.append(kind)
                self.kind_of = np.append(self.kind_of, np.int32(self.kinds.index(kind)))
            return self._numbers[signature.api, name]

    def _released_by(self, signature: Signature) -> set[str]:
        if (key := (signature.spec.api, signature.spec.release)) not in self._released:
            self._released[key] = _releasable(signature.spec)
        return self._released[key]

    def of_kinds(self, *kinds: str) -> Array:
        """A mask over the types."""
        kind_of = self.kind_of  # before the kinds, which another thread adds to first
        return np.array([kind in kinds for kind in self.kinds], bool).take(kind_of)


class Mentions(NamedTuple):
    row: Array
    type: Array
    address: Array
    effect: Array
    output: Array
    time: Array  # inputs count at the call's start, and outputs at its return
    bytes: Array  # of the object created, or 0
    at: Array  # where the address lies in the frame's heap

    def take(self, which: Array) -> "Mentions":
        return Mentions._make(column.take(which) for column in self)


class Run(NamedTuple):
    """The mentions of one type at one place in one signature. Its rows ascend."""

    signature: int
    type: int
    output: bool
    guess: bool
    span: slice


class _Found(NamedTuple):
    row: Array
    address: Array
    type: int
    output: bool
    guess: bool
    effect: Array | int
    bytes: Array | int
    at: Array


def _types_held(shape: Shape) -> tuple[str, ...]:
    match shape:
        case model.Pointer(target=model.Byte(may_hold=types), content=None):
            return types
        case model.Handle():
            return (shape.type,)
        case _:
            return ()


def _search_for(kinds: Collection[str] | None) -> Search:
    def wanted(shape: Shape, spec: Spec) -> bool:
        if kinds is None:
            return bool(_types_held(shape))
        return isinstance(shape, model.Handle) and spec.handles[shape.type].kind in kinds

    return Search(wanted)


def kinds_in(signature: Signature) -> set[str]:
    """The kinds of handle that its calls can mention."""
    slots = signature.inputs.slots + signature.outputs.slots
    shapes = shapes_in((parameter.shape for parameter, _ in slots), signature.spec)
    return {signature.spec.handles[name].kind for shape in shapes for name in _types_held(shape)}


class MentionFinder:
    def __init__(self, types: HandleTypes, tracking: Tracking) -> None:
        """With only some kinds, it leaves out untyped words that may hold a handle."""
        self._types, self._tracking = types, tracking
        kinds, lesser = tracking.kinds, tracking.where_it_counts
        self._anywhere = _search_for(kinds)
        self._where_it_counts = (
            _search_for({*kinds, *lesser}) if kinds and lesser else self._anywhere
        )
        self._cached_searches = functools.cache(self._searches_in)
        self._own_layers: set[str] | None = None if tracking.beneath else set()
        self._seen: set[int] = set()

    def _searches(self, signature: Signature) -> dict[str, Search]:
        is_followed = self._own_layers is None or signature.api in self._own_layers
        return self._cached_searches(signature, is_followed)

    def _note_own_layers(self, frame: Frame, known: set[str]) -> None:
        """Inside a callback, the application may call any layer."""
        if frame.groups(lambda signature: signature.function.role == "callback"):
            known.update(signature.api for signature in frame.signatures)
        outermost = np.bincount(frame.signature.compress(frame.depth == 0))
        known.update(frame.signatures[number].api for number in np.flatnonzero(outermost))

    def _searches_in(self, signature: Signature, is_followed: bool) -> dict[str, Search]:
        """By the name of each parameter that may mention a handle."""
        slots = signature.inputs.slots + signature.outputs.slots
        effects = {parameter.name: parameter.effect for parameter, _ in slots if parameter.effect}
        counts = signature.function.enqueues or "creates" in effects.values()
        found = dict.fromkeys(self._anywhere.parameters(signature), self._anywhere)
        more = self._where_it_counts.parameters(signature) if is_followed else set()
        return found | dict.fromkeys(
            more if counts else more & effects.keys(), self._where_it_counts
        )

    def find(self, frame: Frame) -> tuple[Mentions, list[Run]]:
        if self._own_layers is not None:
            self._note_own_layers(frame, self._own_layers)
        groups = frame.groups(self._searches)
        parts: list[_Found] = []
        for signature, rows in groups:
            found = self._in_calls(frame, signature, rows)
            parts += self._thinned(frame, signature, found) if self._thins(signature) else found
        self._seen.update(part.type for part in parts if not part.guess)
        parts = [part for part in parts if part.type in self._seen]
        count, end, runs = sum(len(part.row) for part in parts), 0, []
        dtypes = np.int64, np.int32, np.uint64, np.int8, np.bool_, np.int64, np.uint64, np.int64
        mentions = Mentions._make(np.empty(count, dtype) for dtype in dtypes)
        for row, address, handle_type, output, guess, effect, size, at in parts:
            span = slice(end, end := end + len(row))
            time = (frame.end if output else frame.start).take(row)
            values = row, handle_type, address, effect, output, time, size, at
            for column, value in zip(mentions, values, strict=True):
                column[span] = value
            runs.append(Run(int(frame.signature[row[0]]), handle_type, output, guess, span))
        return mentions, runs

    def _thins(self, signature: Signature) -> bool:
        wanted, function = self._tracking.functions, signature.function
        if wanted is None or signature.name in wanted or function.role != "call":
            return False
        slots = signature.inputs.slots + signature.outputs.slots
        return all(parameter.effect != "creates" or function.enqueues for parameter, _ in slots)

    def _thinned(self, frame: Frame, signature: Signature, parts: list[_Found]) -> Iterator[_Found]:
        """Keeps what pairs handles between layers, and the queries that may name a kernel."""
        layered = frame.source.catalog.has_layers
        asks = any(isinstance(p.shape, model.Choice) for p in signature.function.parameters)
        for part in parts:
            is_kernel = self._types.kinds[self._types.kind_of[part.type]] == "kernel"
            needed = (layered and self._tracking.translates) or (is_kernel and (layered or asks))
            if needed or part.output or not isinstance(part.effect, int) or part.effect == CREATES:
                yield part
            elif not part.guess:
                yield _first_uses(frame, part)

    def _in_calls(self, frame: Frame, signature: Signature, rows: Array) -> list[_Found]:
        found: list[_Found] = []
        inputs: dict[str, slice] = {}
        wanted = self._searches(signature)
        for parameter, output, _, slot in slots(frame, signature, rows, lambda p: p.name in wanted):
            before = len(found)
            for shape, cursor in wanted[parameter.name].find(parameter.shape, slot):
                address, row, at = cursor.read("u8"), cursor.row, cursor.at
                if not (count := np.count_nonzero(address)):
                    continue
                if count < len(row):
                    address, row, at = (column[address != 0] for column in (address, row, at))
                guess = not isinstance(shape, model.Handle)
                effect = MAY_USE if guess else _effects(frame, parameter, output, row)
                if parameter.effect == "destroys" and _has(signature, _FREES_ITSELF):
                    effect = np.where(_given(frame, signature, row, _FREES_ITSELF), USES, effect)
                if output and parameter.direction == "inout":
                    same = _unchanged(found[inputs[parameter.name]], row, address)
                    effect = np.where(same, USES, effect)
                size = _sizes(frame, signature, row, parameter.size) if parameter.size else 0
                for name in _types_held(shape):
                    number = self._types.number(signature, name)
                    found.append(_Found(row, address, number, output, guess, effect, size, at))
            inputs.setdefault(parameter.name, slice(before, len(found)))
        return found


def _first_uses(frame: Frame, part: _Found) -> _Found:
    keys = part.address
    if len(frame.source.processes) > 1:
        keys = mix(frame.process.take(part.row), keys)
    first = np.flatnonzero(first_of(keys) == np.arange(len(keys)))
    row, address, at = (column.take(first) for column in (part.row, part.address, part.at))
    return part._replace(row=row, address=address, at=at, bytes=0)


def _effects(frame: Frame, parameter: Parameter, output: bool, rows: Array) -> Array | int:
    effect = EFFECTS.get(parameter.effect or "", USES)
    if parameter.direction == "inout" and output != (effect == CREATES):
        effect = USES
    # A failed link still returns a program that must be released.
    if effect == USES or (output and effect == CREATES):
        return effect
    return np.where(frame.returned.take(rows) & ~frame.failed.take(rows), effect, USES)


def _has(signature: Signature, name: str) -> bool:
    return any(parameter.name == name for parameter in signature.function.parameters)


def _unchanged(inputs: list[_Found], rows: Array, addresses: Array) -> Array:
    """A call that gives back the handle that it was given has created nothing."""
    given = [np.empty(0, np.uint64), *(mix(mention.row, mention.address) for mention in inputs)]
    return np.isin(mix(rows, addresses), np.concatenate(given))


def _given(frame: Frame, signature: Signature, rows: Array, name: str) -> Array:
    for slot in slots(frame, signature, rows, lambda p: p.name == name):
        return np.array(slot.cursor.integers(model.Address()) != 0)
    return np.zeros(len(rows), bool)


def _sizes(frame: Frame, signature: Signature, rows: Array, name: str) -> Array:
    for parameter, output, _, cursor in slots(frame, signature, rows, lambda p: p.name == name):
        if not output and isinstance(parameter.shape, model.Int):
            return cursor.integers(parameter.shape).astype(np.uint64)
    return np.zeros(len(rows), np.uint64)


def _releasable(spec: Spec) -> set[str]:
    parameters = (parameter for function in spec.functions for parameter in function.parameters)
    released = (p.shape for p in parameters if p.effect in ("releases", "destroys"))
    return {shape.type for shape in shapes_in(released, spec) if isinstance(shape, model.Handle)}
