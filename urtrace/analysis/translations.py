"""Which inner handle each outer handle stands for, from the calls nested in the outer's calls.

An outer handle gets the first of these that applies, and only where there is one answer:
1. Its call creates as many of its kind as the nested calls create and leave alive.
   An event that they are given to signal counts instead of any that they create.
2. A nested call of another function mentions a handle of the same kind at the same address.
3. It is the only one of its kind that its call takes, and the nested calls take only one.
   If the nested call is the same function one layer down, any number pair up in order.
4. Its call gives or takes a native handle, which is a live handle of its kind.

A list that only keeps work for a queue to execute is not that queue.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from urtrace.analysis import roles
from urtrace.analysis.evidence import (
    CREATED,
    NO_EVIDENCE,
    ROLES,
    SIGNALLED,
    TAKEN,
    Evidence,
    Sides,
    Witness,
)
from urtrace.analysis.handle_table import HandleTable
from urtrace.analysis.lifetimes import Handles, handle_keys
from urtrace.analysis.mentions import CREATES, HandleTypes, Mentions
from urtrace.analysis.nesting import Nest
from urtrace.read.arrays import NONE, Array, firsts, lookup, mix, stable_order
from urtrace.read.cursor import slots
from urtrace.read.frame import Frame
from urtrace.read.keys import first_positions, index_in
from urtrace.read.signatures import Signature
from urtrace.spec import model

NATIVE_FUNCTIONS = ("GetNativeHandle", "CreateWithNativeHandle")
_MOST_KINDS = 1 << 20  # not those so far: a thread that reads ahead may add one at any moment
Match = tuple[Evidence, Array]  # outer handles, and the inner one of each


class Pairs(NamedTuple):
    outer: Array  # handle ids
    inner: Array
    call: Array


NO_PAIRS = Pairs._make(np.empty((3, 0), np.int64))


class Translator:
    def __init__(self, types: HandleTypes) -> None:
        self._types = types
        self._carried: Sides = NO_EVIDENCE, NO_EVIDENCE  # of outer calls that have not ended
        self._recordings: Array = np.empty(0, np.int64)  # their ids

    @property
    def pinned(self) -> Array:
        return np.concatenate([evidence.handle for evidence in self._carried])

    def advance(
        self,
        frame: Frame,
        nest: Callable[[], Nest],
        open_serials: Array,
        mentions: Mentions,
        found: Array,
        handles: Handles,
    ) -> Pairs:
        for _, rows in frame.groups(roles.makes_recording):
            made = found[(mentions.effect == CREATES) & np.isin(mentions.row, rows)]
            ids = handles.table["id"]
            self._recordings = np.append(ids[np.isin(ids, self._recordings)], ids[made])
        if not frame.source.catalog.has_layers:
            return NO_PAIRS
        table = handles.table
        witness = Witness(frame, nest(), mentions, found, table, self._carried)
        outer, inner = witness.of_calls(open_serials)
        self._carried = (
            outer._replace(handle=table["id"][outer.handle]),
            inner._replace(handle=table["id"][inner.handle]),
        )
        pairs = [NO_PAIRS]
        if witness.has_nested_calls:
            outer, inner = self._without_recordings(table, witness.creations())
            outer = outer.take(~np.isin(outer.call, open_serials))
            pairs.append(_record(table, *self._created_together(table, outer, inner)))
            unsolved = witness.unsolved_calls()
            sides = witness.of_calls(unsolved[~np.isin(unsolved, open_serials)])
            sides = self._without_recordings(table, sides)
            pairs.append(_record(table, *self._same_address(table, *sides)))
            pairs.append(_record(table, *self._used_together(table, *sides)))
        for signature, rows in frame.groups(lambda s: s.name.endswith(NATIVE_FUNCTIONS)):
            pairs += self._native(frame, signature, rows, handles)
        return Pairs._make(map(np.concatenate, zip(*pairs, strict=True)))

    def _without_recordings(self, table: HandleTable, sides: Sides) -> Sides:
        outer, inner = sides
        if not len(self._recordings):
            return sides
        return outer, inner.take(~np.isin(table["id"][inner.handle], self._recordings))

    def _groups(self, table: HandleTable, side: Evidence) -> Array:
        """A number for each call and kind, with room to add a role."""
        kinds = self._types.kind_of[table["type"][side.handle]]
        groups: Array = (side.call * _MOST_KINDS + kinds) * len(ROLES)
        return groups

    def _created_together(self, table: HandleTable, outer: Evidence, inner: Evidence) -> Match:
        if (signalled := inner.role == SIGNALLED).any():
            groups = self._groups(table, inner)
            inner = inner.take(signalled | ~np.isin(groups, groups[signalled]))
            inner = _distinct(inner._replace(role=np.full_like(inner.role, CREATED)))
        ends = lookup(table["birth"][outer.handle], index_in(outer.call, inner.call))
        inner = inner.take(table["death"][inner.handle] >= ends)
        return self._in_order(table, outer, inner, np.ones(len(inner.call), bool))

    def _same_address(self, table: HandleTable, outer: Evidence, inner: Evidence) -> Match:
        # Some loaders leak their own wrapper to the adapter, so there an address proves nothing.
        inner = inner.take(inner.detail == 0)
        keys = [mix(self._groups(table, s), table["address"][s.handle]) for s in (inner, outer)]
        at = index_in(*keys)
        return outer.take(at >= 0), inner.handle[at[at >= 0]]

    def _used_together(self, table: HandleTable, outer: Evidence, inner: Evidence) -> Match:
        # What the nested calls made for themselves is not what the outer call was given.
        places = inner.call * len(table) + inner.handle
        inner = inner.take(index_in(places[inner.role == CREATED], places) < 0)
        inner = inner.take((inner.role == TAKEN) | (inner.detail != 0))
        outer, inner = _distinct(outer), _distinct(inner)
        return self._in_order(table, outer, inner, inner.detail != 0)

    def _in_order(
        self, table: HandleTable, outer: Evidence, inner: Evidence, ordered: Array
    ) -> Match:
        """Pairs the handles of each call, kind and role, if both sides have as many."""
        groups = [self._groups(table, side) + side.role for side in (outer, inner)]
        members = [np.argsort(group, kind="stable") for group in groups]
        own, other = (group[order] for group, order in zip(groups, members, strict=True))
        first = firsts(own)
        starts, numbers = np.flatnonzero(first), np.cumsum(first) - 1
        sizes = np.diff(starts, append=len(own))
        other_starts = np.searchsorted(other, own[starts])
        equal = np.searchsorted(other, own[starts], "right") - other_starts == sizes
        at = np.flatnonzero(equal[numbers])
        partners = members[1][at + (other_starts - starts)[numbers[at]]]
        sure = (sizes[numbers[at]] == 1) | ordered[partners]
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
        evidence = Evidence(frame.serial[rows], outer, outer, frame.id[rows])
        pairs = []
        for number in np.flatnonzero(self._types.kind_of == self._types.kind_of[own[0]]).tolist():
            if not self._types.apis[number].startswith(signature.spec.api):
                inner = handles.live(handle_keys(process, number, native), time)
                known = (outer >= 0) & (inner >= 0)
                pairs.append(_record(handles.table, evidence.take(known), inner[known]))
        return pairs


def _distinct(side: Evidence) -> Evidence:
    return side.take(first_positions(mix(side.call, side.role, side.handle)))


def _record(table: HandleTable, outer: Evidence, inner: Array) -> Pairs:
    """Keeps the earliest evidence for each outer handle that has no inner one yet."""
    order = np.argsort(outer.call, kind="stable")
    order = order[stable_order(outer.handle[order])]
    order = order[firsts(outer.handle[order]) & (table["inner"][outer.handle[order]] == NONE)]
    outers, inners = outer.handle[order], inner[order]
    table["inner"][outers] = table["id"][inners]
    for field in "number", "address", "type":
        table[f"inner_{field}"][outers] = table[field][inners]
    return Pairs(table["id"][outers], table["id"][inners], outer.detail[order])
