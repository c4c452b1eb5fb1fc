"""Every place where a frame's calls pass or return a handle."""

import threading
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from urtrace.analysis.nesting import Nest
from urtrace.analysis.searches import Searches, types_held
from urtrace.analysis.tracking import Tracking
from urtrace.read.arrays import Array, mix
from urtrace.read.cursor import Cursor, slots
from urtrace.read.frame import Frame
from urtrace.read.keys import first_positions
from urtrace.read.search import shapes_in
from urtrace.read.signatures import Signature
from urtrace.spec import model
from urtrace.spec.model import Parameter, Spec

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


class MentionFinder:
    def __init__(self, types: HandleTypes, tracking: Tracking) -> None:
        self._types, self._searches = types, Searches(tracking)
        self._seen: set[int] = set()

    def find(self, frame: Frame, nest: Callable[[], Nest]) -> tuple[Mentions, list[Run]]:
        self._searches.advance(frame, nest)
        groups = frame.groups(self._searches.of)
        parts = [part for group in groups for part in self._in_calls(frame, *group)]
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

    def _in_calls(self, frame: Frame, signature: Signature, rows: Array) -> list[_Found]:
        found: list[_Found] = []
        inputs: dict[str, slice] = {}
        wanted = self._searches.of(signature)
        for parameter, output, _, slot in slots(frame, signature, rows, lambda p: p.name in wanted):
            before = len(found)
            for shape, cursor in wanted[parameter.name].find(parameter.shape, slot):
                guess = not isinstance(shape, model.Handle)
                only_uses = not (guess or parameter.effect) and parameter.direction == "in"
                thinned = only_uses and not self._searches.needs_every_use(
                    signature, signature.spec.handles[types_held(shape)[0]].kind
                )
                address, row, at = _given_handles(frame, cursor, only_first=thinned)
                if not len(row):
                    continue
                effect = MAY_USE if guess else _effects(frame, parameter, output, row)
                if parameter.effect == "destroys" and _has(signature, _FREES_ITSELF):
                    effect = np.where(_given(frame, signature, row, _FREES_ITSELF), USES, effect)
                if output and parameter.direction == "inout":
                    same = _unchanged(found[inputs[parameter.name]], row, address)
                    effect = np.where(same, USES, effect)
                size = _sizes(frame, signature, row, parameter.size) if parameter.size else 0
                for name in types_held(shape):
                    number = self._types.number(signature, name)
                    found.append(_Found(row, address, number, output, guess, effect, size, at))
            inputs.setdefault(parameter.name, slice(before, len(found)))
        return found


def _given_handles(frame: Frame, cursor: Cursor, only_first: bool) -> tuple[Array, Array, Array]:
    """The address, row and place of those that are not null, or only of each one's first use."""
    address = keys = cursor.read("u8")
    if only_first:
        if len(frame.source.processes) > 1:
            keys = mix(frame.process.take(cursor.row), address)
        which = first_positions(keys)
        which = which[address.take(which) != 0]
    elif np.count_nonzero(address) < len(address):
        which = np.flatnonzero(address)
    else:
        return address, cursor.row, cursor.at
    return address.take(which), cursor.row.take(which), cursor.take(which).at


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
