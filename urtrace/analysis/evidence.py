"""The handles of calls at one layer, beside those of the calls nested in them at another."""

from typing import NamedTuple

import numpy as np

from urtrace.analysis.handle_table import HandleTable
from urtrace.analysis.mentions import CREATES, Mentions
from urtrace.analysis.nesting import Nest
from urtrace.read.arrays import NONE, Array, find, stable_order
from urtrace.read.frame import Frame

TAKEN, GIVEN, CREATED = range(3)


class Evidence(NamedTuple):
    call: Array  # the outer call's serial
    handle: Array  # a position among the frame's handles; between frames, an id
    role: Array
    detail: Array  # of an outer call, its id; of a nested one, whether it is the same function

    def take(self, which: Array) -> "Evidence":
        at = np.flatnonzero(which) if which.dtype == bool else which
        return Evidence._make(column[at] for column in self)


Sides = tuple[Evidence, Evidence]  # outer and nested
NO_EVIDENCE = Evidence._make(np.empty((4, 0), np.int64))


class Witness:
    """Gives the evidence of one frame, joined to that of outer calls that began earlier."""

    def __init__(
        self, frame: Frame, nest: Nest, mentions: Mentions, found: Array, table: HandleTable, old: Sides
    ) -> None:
        self._frame, self._nest, self._mentions, self._found = frame, nest, mentions, found
        self._table = table
        self._old = [side._replace(handle=find(table["id"], side.handle)) for side in old]
        self._layers, self._functions = _codes(frame)
        layer, outer_layer = self._layers[frame.signature], self._layers[nest.caller_signature]
        self._nested = (
            (nest.caller >= 0) & (layer != outer_layer) & (layer >= 0) & (outer_layer >= 0)
        )

    @property
    def has_nested_calls(self) -> bool:
        return bool(len(self._old[1].call) or self._nested.any())

    def creations(self) -> Sides:
        which = np.flatnonzero(self._mentions.effect == CREATES)
        old = [side.take(side.role == CREATED) for side in self._old]
        return self._sides(old, which, which[self._nested[self._mentions.row[which]]])

    def of_calls(self, serials: Array) -> Sides:
        if not len(serials):
            return NO_EVIDENCE, NO_EVIDENCE
        nested = self._nested & np.isin(self._nest.caller, serials)
        outer, inner = (
            np.flatnonzero(rows[self._mentions.row])
            for rows in (np.isin(self._frame.serial, serials), nested)
        )
        old = [side.take(np.isin(side.call, serials)) for side in self._old]
        return self._sides(old, outer[self._found[outer] >= 0], inner[self._found[inner] >= 0])

    def unsolved_calls(self) -> Array:
        """The outer calls that mention a handle with no inner one."""
        unpaired = np.append(self._table["inner"] == NONE, False)
        callers = np.append(self._nest.caller[self._nested], self._old[1].call)
        outer = np.isin(self._frame.serial, callers)
        rows = self._mentions.row[unpaired[self._found] & outer[self._mentions.row]]
        return np.append(self._frame.serial[rows], self._old[0].call)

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
        new = Evidence(call, self._found[which], role, detail)
        return Evidence._make(map(np.concatenate, zip(old, new, strict=True)))


def _codes(frame: Frame) -> tuple[Array, Array]:
    """By signature, a number for its layer (NONE for a callback), and one for its name."""
    codes: dict[str, int] = {}
    layers = [
        codes.setdefault(s.api, len(codes)) if s.function.role == "call" else NONE
        for s in frame.signatures
    ]
    names = [codes.setdefault(s.name, len(codes)) for s in frame.signatures]
    return np.array(layers, np.int32), np.array(names, np.int32)
