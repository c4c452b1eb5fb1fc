"""Every place where a frame's calls pass or return a handle."""

import threading
from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from urtrace.read.arrays import Array, mix
from urtrace.read.cursor import slots
from urtrace.read.frame import Frame
from urtrace.read.search import Search
from urtrace.read.signatures import Signature
from urtrace.spec import model
from urtrace.spec.model import Parameter, Shape, Spec

USES, CREATES, RETAINS, RELEASES, DESTROYS, MAY_USE = range(6)
EFFECTS = {"creates": CREATES, "retains": RETAINS, "releases": RELEASES, "destroys": DESTROYS}


class HandleTypes:
    """Numbers the handle types of every layer, and their kinds."""

    def __init__(self) -> None:
        self.apis: list[str] = []
        self.names: list[str] = []
        self.kinds: list[str] = []
        self.kind_of: Array = np.empty(0, np.int32)
        self.releasable: list[bool] = []
        self._numbers: dict[tuple[str, str], int] = {}
        self._lock = threading.Lock()  # batches may be read ahead in another thread

    def number(self, signature: Signature, name: str) -> int:
        with self._lock:
            if (signature.api, name) not in self._numbers:
                self._numbers[signature.api, name] = len(self.names)
                self.apis.append(signature.api)
                self.names.append(name)
                self.releasable.append(_is_releasable(name, signature.spec))
                if (kind := signature.spec.handles[name].kind) not in self.kinds:
                    self.kinds.append(kind)
                self.kind_of = np.append(self.kind_of, np.int32(self.kinds.index(kind)))
            return self._numbers[signature.api, name]

    def of_kinds(self, *kinds: str) -> Array:
        """A mask over the types."""
        return np.array([self.kinds[kind] in kinds for kind in self.kind_of], bool)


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
        return Mentions._make(column[which] for column in self)


# Where the mentions of one place in one signature lie, by the first's row, address, type, whether
# it is an output, and whether it is a guess.
Runs = dict[tuple[int, ...], slice]
DTYPES = (np.int64, np.int32, np.uint64, np.int8, np.bool_, np.int64, np.uint64, np.int64)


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
        return any(kinds is None or spec.handles[t].kind in kinds for t in _types_held(shape))

    return Search(wanted)


def kinds_in(signature: Signature) -> set[str]:
    """The kinds of handle that its calls can mention."""
    kinds = {handle.kind for handle in signature.spec.handles.values()}
    return {kind for kind in kinds if _search_for([kind]).parameters(signature)}


class MentionFinder:
    def __init__(self, types: HandleTypes, kinds: Collection[str] | None) -> None:
        self._types = types
        self._search = _search_for(kinds)

    def find(self, frame: Frame) -> tuple[Mentions, Runs]:
        found, runs, end = [Mentions._make(np.empty(0, dtype) for dtype in DTYPES)], Runs(), 0
        for signature, rows in frame.groups(self._search.parameters):
            for run in self._in_calls(frame, signature, rows):
                first = run.row, run.address, run.type, run.output, run.effect[:1] == MAY_USE
                start, end = end, end + len(run.row)
                runs[tuple(column[0].item() for column in first)] = slice(start, end)
                found.append(run)
        return Mentions._make(map(np.concatenate, zip(*found, strict=True))), runs

    def _in_calls(self, frame: Frame, signature: Signature, rows: Array) -> list[Mentions]:
        found: list[Mentions] = []
        inputs: dict[str, slice] = {}
        wanted = self._search.parameters(signature)
        for parameter, output, _, slot in slots(frame, signature, rows, lambda p: p.name in wanted):
            before = len(found)
            for shape, cursor in self._search.find(parameter.shape, slot):
                address, row, at = cursor.heap.read(cursor.at, "u8"), cursor.row, cursor.at
                if not address.all():
                    address, row, at = (column[address != 0] for column in (address, row, at))
                if not len(row):
                    continue
                if isinstance(shape, model.Handle):
                    effect = _effects(frame, parameter, output, row)
                else:
                    effect = np.full(len(row), MAY_USE, np.int8)
                if parameter.effect == "destroys":
                    effect[_given(frame, signature, row, "pfn_free_func")] = USES  # which frees
                if output and parameter.direction == "inout":
                    effect[_unchanged(found[inputs[parameter.name]], row, address)] = USES
                time = (frame.end if output else frame.start)[row]
                size = np.zeros(len(row), np.uint64)
                if parameter.size:
                    size = _sizes(frame, signature, row, parameter.size)
                side = np.full(len(row), output)
                for name in _types_held(shape):
                    number = np.full(len(row), self._types.number(signature, name), np.int32)
                    found.append(Mentions(row, number, address, effect, side, time, size, at))
            inputs.setdefault(parameter.name, slice(before, len(found)))
        return found


def _effects(frame: Frame, parameter: Parameter, output: bool, rows: Array) -> Array:
    effect = EFFECTS.get(parameter.effect or "", USES)
    if parameter.direction == "inout" and output != (effect == CREATES):
        effect = USES
    # A failed link still returns a program that must be released.
    if effect == USES or (output and effect == CREATES):
        return np.full(len(rows), effect, np.int8)
    return np.where(frame.returned[rows] & ~frame.failed[rows], np.int8(effect), np.int8(USES))


def _unchanged(inputs: list[Mentions], rows: Array, addresses: Array) -> Array:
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


def _is_releasable(name: str, spec: Spec) -> bool:
    search = Search(lambda shape, _: shape == model.Handle(name))
    return any(
        parameter.effect in ("releases", "destroys") and search.reaches(parameter.shape, spec)
        for function in spec.functions
        for parameter in function.parameters
    )
