"""Which inner handle each outer handle stands for, from the calls nested in the outer's calls.

An outer handle gets the first of these that applies, and only where there is one answer:
1. A nested call mentions a handle of the same kind at the same address.
2. Its call creates as many of its kind as the nested calls create and leave alive.
3. It is the only one of its kind that its call takes, and the nested calls take only one.
   If the nested call is the same function one layer down, any number pair up in order.
4. Its call gives or takes a native handle, which is a live handle of its kind.
"""

import functools
from typing import NamedTuple

import numpy as np

from urtrace.analysis.lifetimes import Handles, handle_keys
from urtrace.analysis.mentions import CREATES, HandleTypes, Mentions
from urtrace.analysis.nesting import Nest
from urtrace.read.arrays import NONE, Array, find, firsts, lookup, mix, split_by
from urtrace.read.cursor import slots
from urtrace.read.frame import Frame
from urtrace.read.signatures import Signature
from urtrace.spec import model

TAKEN, GIVEN, CREATED = range(3)
UNRELATED, NESTED, MIRRORED = range(3)
NATIVE_FUNCTIONS = ("GetNativeHandle", "CreateWithNativeHandle")


class Pairs(NamedTuple):
    outer: Array  # handle ids
    inner: Array
    call: Array


class _Evidence(NamedTuple):
    """Handles mentioned by outer calls, or by the calls nested in them."""

    call: Array  # the outer call's serial
    handle: Array  # a position among the frame's handles; between frames, an id
    role: Array
    detail: Array  # for an outer call, its id; for a nested one, NESTED or MIRRORED

    def take(self, which: Array) -> "_Evidence":
        return _Evidence._make(column[which] for column in self)


class Translator:
    def __init__(self, types: HandleTypes) -> None:
        self._types = types
        nothing = _Evidence._make(np.empty((4, 0), np.int64))
        self._carried = [nothing, nothing]  # of outer calls that have not ended
        self._relation = functools.cache(_relation)

    @property
    def pinned(self) -> Array:
        return np.concatenate([evidence.handle for evidence in self._carried])

    def advance(
        self,
        frame: Frame,
        nest: Nest,
        open_serials: Array,
        mentions: Mentions,
        found: Array,
        handles: Handles,
    ) -> Pairs:
        table = handles.table
        sides = self._gather(frame, nest, open_serials, mentions, found, table)
        waiting = [np.isin(side.call, open_serials) for side in sides]
        carried = [side.take(mask) for side, mask in zip(sides, waiting, strict=True)]
        self._carried = [side._replace(handle=table["id"][side.handle]) for side in carried]
        outer, inner = (side.take(~mask) for side, mask in zip(sides, waiting, strict=True))

        pairs = [Pairs._make(np.empty((3, 0), np.int64))]
        for rule in self._same_address, self._created_together, self._used_together:
            unsolved = outer.call[table["inner"][outer.handle] == NONE]
            if len(unsolved) and len(inner.call):
                outer, inner = (side.take(np.isin(side.call, unsolved)) for side in (outer, inner))
                pairs.append(_record(table, *rule(table, outer, inner)))
        for signature, rows in frame.groups(lambda s: s.name.endswith(NATIVE_FUNCTIONS)):
            pairs += self._native(frame, signature, rows, handles)
        return Pairs._make(map(np.concatenate, zip(*pairs, strict=True)))

    def _gather(
        self,
        frame: Frame,
        nest: Nest,
        open_serials: Array,
        mentions: Mentions,
        found: Array,
        table: Array,
    ) -> list[_Evidence]:
        relation = np.zeros(len(frame), np.int8)
        nested = np.flatnonzero(nest.caller >= 0)
        count = len(frame.signatures)
        for both, which in split_by(
            nest.caller_signature[nested] * count + frame.signature[nested]
        ):
            caller, callee = (frame.signatures[number] for number in divmod(both, count))
            relation[nested[which]] = self._relation(caller, callee)
        callers = [nest.caller[relation != UNRELATED], open_serials, self._carried[1].call]
        is_outer = np.isin(frame.serial, np.concatenate(callers))
        sides = []
        for carried, wanted, call, detail in (
            (self._carried[0], is_outer, frame.serial, frame.id),
            (self._carried[1], relation != UNRELATED, nest.caller, relation),
        ):
            which = np.flatnonzero(wanted[mentions.row] & (found >= 0))
            which = which[np.argsort(mentions.row[which], kind="stable")]
            rows = mentions.row[which]
            role = np.where(mentions.effect[which] == CREATES, CREATED, mentions.output[which])
            new = _Evidence(call[rows], found[which], role, detail[rows])
            old = carried._replace(handle=find(table["id"], carried.handle))
            sides.append(_Evidence._make(map(np.concatenate, zip(old, new, strict=True))))
        return sides

    def _groups(self, table: Array, side: _Evidence) -> Array:
        """A number for each call and kind, with room to add a role."""
        kinds = self._types.kind_of[table["type"][side.handle]]
        groups: Array = (side.call * len(self._types.kinds) + kinds) * 3
        return groups

    def _same_address(
        self, table: Array, outer: _Evidence, inner: _Evidence
    ) -> tuple[_Evidence, Array]:
        keys = [mix(self._groups(table, s), table["address"][s.handle]) for s in (outer, inner)]
        order = np.argsort(keys[1])
        at = find(keys[1][order], keys[0])
        return outer.take(at >= 0), inner.handle[order[at[at >= 0]]]

    def _created_together(
        self, table: Array, outer: _Evidence, inner: _Evidence
    ) -> tuple[_Evidence, Array]:
        outer, inner = outer.take(outer.role == CREATED), inner.take(inner.role == CREATED)
        order = np.argsort(outer.call, kind="stable")
        ends = lookup(table["birth"][outer.handle[order]], find(outer.call[order], inner.call))
        inner = inner.take(table["death"][inner.handle] >= ends)
        return self._in_order(table, outer, inner, np.ones(len(inner.call), bool))

    def _used_together(
        self, table: Array, outer: _Evidence, inner: _Evidence
    ) -> tuple[_Evidence, Array]:
        # What the nested calls made for themselves is not what the outer call was given.
        places = inner.call * len(table) + inner.handle
        inner = inner.take(~np.isin(places, places[inner.role == CREATED]))
        inner = inner.take((inner.role == TAKEN) | (inner.detail == MIRRORED))
        return self._in_order(table, outer, inner, inner.detail == MIRRORED)

    def _in_order(
        self, table: Array, outer: _Evidence, inner: _Evidence, ordered: Array
    ) -> tuple[_Evidence, Array]:
        """Pairs the distinct handles of each call, kind and role, if both sides have as many."""
        groups, members = [], []
        for side in outer, inner:
            group = self._groups(table, side) + side.role
            which = np.sort(np.unique(mix(group, side.handle), return_index=True)[1])
            members.append(which[np.argsort(group[which], kind="stable")])
            groups.append(group[members[-1]])
        ends = [np.searchsorted(group, groups[0], "right") for group in groups]
        starts = [np.searchsorted(group, groups[0]) for group in groups]
        size = ends[0] - starts[0]
        at = np.flatnonzero(size == ends[1] - starts[1])
        partners = members[1][starts[1][at] + at - starts[0][at]]
        sure = (size[at] == 1) | ordered[partners]
        return outer.take(members[0][at[sure]]), inner.handle[partners[sure]]

    def _native(
        self, frame: Frame, signature: Signature, rows: Array, handles: Handles
    ) -> list[Pairs]:
        rows = rows[frame.returned[rows] & ~frame.failed[rows]]
        gets = signature.name.endswith(NATIVE_FUNCTIONS[0])
        native = own = None
        for parameter, output, _, slot in slots(frame, signature, rows):
            shape, cursor = parameter.shape, slot
            if isinstance(shape, model.Pointer):
                shape, cursor = shape.target, cursor.follow().readable().cursor
            if len(cursor) < len(rows):
                continue
            if output == gets and native is None and "Native" in parameter.name:
                native = cursor.integers(model.Address())
            elif output != gets and own is None and isinstance(shape, model.Handle):
                own = self._types.number(signature, shape.type), cursor.integers(shape)
        if native is None or own is None:
            return []
        process, time = frame.process[rows], frame.end[rows]
        outer = handles.timeline.latest(handle_keys(process, *own), time)
        pairs = []
        for number in np.flatnonzero(self._types.kind_of == self._types.kind_of[own[0]]).tolist():
            if not self._types.apis[number].startswith(signature.spec.api):
                inner = handles.live(handle_keys(process, number, native), time)
                known = (outer >= 0) & (inner >= 0)
                evidence = _Evidence(frame.serial[rows], outer, outer, frame.id[rows])
                pairs.append(_record(handles.table, evidence.take(known), inner[known]))
        return pairs


def _relation(caller: Signature, callee: Signature) -> int:
    if caller.api == callee.api or "callback" in (caller.function.role, callee.function.role):
        return UNRELATED
    return MIRRORED if caller.name == callee.name else NESTED


def _record(table: Array, outer: _Evidence, inner: Array) -> Pairs:
    """Keeps the earliest evidence for each outer handle that has no inner one yet."""
    order = np.lexsort((outer.call, outer.handle))
    order = order[firsts(outer.handle[order]) & (table["inner"][outer.handle[order]] == NONE)]
    outers, inners = outer.handle[order], inner[order]
    table["inner"][outers] = table["id"][inners]
    for field in "number", "address", "type":
        table[f"inner_{field}"][outers] = table[field][inners]
    return Pairs(table["id"][outers], table["id"][inners], outer.detail[order])
