"""The handles of calls at one layer, beside those of the calls nested in them at another."""

import functools
from typing import NamedTuple

import numpy as np

from urtrace.analysis import roles
from urtrace.analysis.handle_table import HandleTable
from urtrace.analysis.mentions import CREATES, Mentions
from urtrace.analysis.nesting import Nest
from urtrace.read.arrays import NEVER, NONE, Array, find, stable_order
from urtrace.read.cursor import slots
from urtrace.read.frame import Frame
from urtrace.read.signatures import Signature

TAKEN, GIVEN, CREATED, SIGNALLED = ROLES = range(4)


class Evidence(NamedTuple):
    call: Array  # the outer call's serial
    handle: Array  # a position among the frame's handles; between frames, an id
    role: Array
    detail: Array  # of an outer call, its id; of a nested one, whether it is the same function

    def take(self, which: Array) -> "Evidence":
        at = np.flatnonzero(which) if which.dtype == bool else which
        return Evidence._make(column.take(at) for column in self)


Sides = tuple[Evidence, Evidence]  # outer and nested
NO_EVIDENCE = Evidence._make(np.empty((4, 0), np.int64))


class Witness:
    """Gives the evidence of one frame, joined to that of outer calls that began earlier."""

    def __init__(
        self,
        frame: Frame,
        nest: Nest,
        mentions: Mentions,
        found: Array,
        table: HandleTable,
        old: Sides,
    ) -> None:
        self._frame, self._nest, self._mentions, self._found = frame, nest, mentions, found
        self._table = table
        self._old = [side._replace(handle=find(table["id"], side.handle)) for side in old]
        self._signalled = _signalled(frame, mentions)
        self._layers, self._functions = _codes(tuple(frame.signatures))
        layer, outer = (self._layers.take(s) for s in (frame.signature, nest.caller_signature))
        self._nested = (layer != outer) & (layer >= 0) & (outer >= 0)
        # Serials are consecutive in a frame, after those of the calls that come again.
        self._first = int(frame.serial[frame.again]) if len(frame) > frame.again else NEVER
        self._inner = np.flatnonzero(self._nested)
        self._callers = nest.caller.take(self._inner)
        self._caller_places = self._places(self._callers)
        self._in_older = np.flatnonzero(self._caller_places == 0)

    @property
    def has_nested_calls(self) -> bool:
        return bool(len(self._old[1].call) or len(self._inner))

    def creations(self) -> Sides:
        which = np.flatnonzero((self._mentions.effect == CREATES) | self._signalled)
        old = [side.take(side.role >= CREATED) for side in self._old]
        return self._sides(old, which, which[self._nested[self._mentions.row[which]]])

    def of_calls(self, serials: Array) -> Sides:
        if not len(serials):
            return NO_EVIDENCE, NO_EVIDENCE
        table, older = self._table_of(serials)
        inside = table.take(self._caller_places)
        inside[self._in_older] = np.isin(self._callers.take(self._in_older), older)
        sides = self._rows_in(table, older).view(np.uint8)
        sides[self._inner.compress(inside)] |= 2
        which = self._mentions_in(sides != 0)
        which = which.compress(self._found.take(which) >= 0)
        sides = sides.take(self._mentions.row.take(which))
        old = [side.take(np.isin(side.call, older)) for side in self._old]
        return self._sides(old, which.compress(sides & 1), which.compress(sides & 2))

    def unsolved_calls(self) -> Array:
        """The outer calls that mention a handle with no inner one."""
        unpaired = np.append(self._table["inner"] == NONE, False)
        outer = self._rows_in(*self._table_of(np.append(self._callers, self._old[1].call)))
        rows = self._mentions.row
        rows = rows.compress(unpaired.take(self._found) & outer.take(rows))
        return np.append(self._frame.serial.take(rows), self._old[0].call)

    def _places(self, serials: Array) -> Array:
        """From 1 up for the frame's new calls, and 0 for older ones."""
        places: Array = np.maximum(serials, self._first - 1)
        places -= self._first - 1
        return places

    def _table_of(self, serials: Array) -> tuple[Array, Array]:
        """A mask over the places, and the serials that have none."""
        table = np.zeros(len(self._frame) - self._frame.again + 1, bool)
        table[self._places(serials)] = True
        return table, serials[serials < self._first]

    def _rows_in(self, table: Array, older: Array) -> Array:
        return np.append(np.isin(self._frame.serial[: self._frame.again], older), table[1:])

    def _mentions_in(self, rows: Array) -> Array:
        """From a mask. Calls that are still open are mostly the last few."""
        if not rows.any():
            return np.empty(0, np.intp)
        if (first := rows.argmax()) < len(rows) * 3 // 4:
            return np.flatnonzero(rows.take(self._mentions.row))
        late = np.flatnonzero(self._mentions.row >= first)
        return late.compress(rows.take(self._mentions.row.take(late)))

    def _sides(self, old: list[Evidence], outer: Array, inner: Array) -> Sides:
        frame, nest, row = self._frame, self._nest, self._mentions.row
        outer, inner = (which[stable_order(row[which])] for which in (outer, inner))
        callee, caller = frame.signature[row[inner]], nest.caller_signature[row[inner]]
        mirrored = self._functions[callee] == self._functions[caller]
        return (
            self._side(old[0], outer, frame.serial[row[outer]], frame.id[row[outer]]),
            self._side(old[1], inner, nest.caller[row[inner]], mirrored),
        )

    def _side(self, old: Evidence, which: Array, call: Array, detail: Array) -> Evidence:
        mentions = self._mentions
        role = np.where(mentions.effect[which] == CREATES, CREATED, mentions.output[which])
        role[self._signalled[which]] = SIGNALLED
        new = Evidence(call, self._found[which], role, detail)
        return Evidence._make(map(np.concatenate, zip(old, new, strict=True)))


def _signalled(frame: Frame, mentions: Mentions) -> Array:
    """Which mentions are of an existing event that a command will complete."""
    places = [
        slot.cursor.at
        for signature, rows in frame.groups(roles.signalled_events)
        for slot in slots(frame, signature, rows)
        if slot.parameter in roles.signalled_events(signature)
    ]
    if not places:
        return np.zeros(len(mentions.at), bool)
    return np.isin(mentions.at, np.concatenate(places))


@functools.lru_cache(2)
def _codes(signatures: tuple[Signature, ...]) -> tuple[Array, Array]:
    """By signature, a number for its layer (NONE for a callback or NONE), and one for its name."""
    codes: dict[str, int] = {}
    layers = [
        codes.setdefault(s.api, len(codes)) if s.function.role == "call" else NONE
        for s in signatures
    ]
    names = [codes.setdefault(s.name, len(codes)) for s in signatures]
    return np.array([*layers, NONE], np.int32), np.array(names, np.int32)
