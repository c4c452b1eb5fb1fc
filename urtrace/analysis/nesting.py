"""Which call each call was made inside."""

from typing import NamedTuple

import numpy as np

from urtrace.read.arrays import NEVER, NONE, Array, find, lasts, mix, split_by
from urtrace.read.frame import Frame


class Nest(NamedTuple):
    """For each row of a frame."""

    parent: Array  # the id of the nearest enclosing call that is not hidden
    depth: Array  # how many such calls enclose it
    caller: Array  # the serial of the enclosing call, hidden or not
    caller_signature: Array


class _Calls(NamedTuple):
    lane: Array
    level: Array  # the recorded depth
    serial: Array
    id: Array
    signature: Array
    end: Array
    parent: Array
    depth: Array


class Nesting:
    def __init__(self) -> None:
        self._open: _Calls | None = None  # calls that later ones may yet be inside
        self._running: dict[int, tuple[int, ...]] = {}

    @property
    def open_serials(self) -> Array:
        return self._open.serial if self._open else np.empty(0, np.int64)

    def advance(self, frame: Frame) -> Nest:
        none = np.full(len(frame), NONE)
        nest = Nest(none, np.zeros(len(frame), np.uint8), none, none)
        if self._open and frame.again:
            at = find(self._open.serial, frame.serial[: frame.again])
            self._open.end[at[at >= 0]] = frame.end[: frame.again][at >= 0]
        if frame.depth.any():
            nest = nest._replace(parent=none.copy(), caller=none.copy())
            rows = np.arange(frame.again, len(frame))
        else:
            rows = frame.again + np.flatnonzero(frame.end[frame.again :] >= frame.horizon)
        calls = self._with_open(frame, rows)
        _link(calls, frame, rows, nest)
        self._keep_open(calls, frame.horizon)
        for row in range(frame.again):
            for column, value in zip(nest, self._running.pop(int(frame.serial[row])), strict=True):
                column[row] = value
        for row, *_ in frame.unreturned:
            self._running[int(frame.serial[row])] = tuple(column[row] for column in nest)
        return nest

    def _with_open(self, frame: Frame, rows: Array) -> _Calls:
        columns = (frame.lane, frame.depth, frame.serial, frame.id, frame.signature, frame.end)
        unset = np.full(len(rows), NONE), np.zeros(len(rows), np.uint8)
        calls = _Calls._make([*(column[rows] for column in columns), *unset])
        if not self._open:
            return calls
        return _Calls._make(map(np.concatenate, zip(self._open, calls, strict=True)))

    def _keep_open(self, calls: _Calls, horizon: int) -> None:
        kept = np.flatnonzero((calls.end >= horizon) & (horizon != NEVER))
        # A call that a longjmp left never returns, but the next at its level takes its place.
        places = mix(calls.lane[kept], calls.level[kept])
        order = np.argsort(places, kind="stable")
        kept = np.sort(kept[order[lasts(places[order])]])
        self._open = _Calls._make(column[kept] for column in calls)


def _link(calls: _Calls, frame: Frame, rows: Array, nest: Nest) -> None:
    """Level by level, gives each new call its lane's latest call of the level above."""
    total = len(calls.lane)
    carried = total - len(rows)
    places = np.arange(total)
    if total and calls.lane.min() != calls.lane.max():
        places += np.searchsorted(np.unique(calls.lane), calls.lane) * total
    above_level, above = NONE, places[:0]
    for level, members in split_by(calls.level):
        if level and above_level == level - 1:
            children = members[members >= carried]
            at = np.searchsorted(above, places[children]) - 1
            callers = above[at] % total
            child_rows = rows[children - carried]
            inside = (at >= 0) & (calls.lane[callers] == calls.lane[children])
            inside &= calls.end[callers] >= frame.start[child_rows]  # or the true caller was lost
            children, callers, child_rows = children[inside], callers[inside], child_rows[inside]
            ids = calls.id[callers]
            calls.parent[children] = np.where(ids >= 0, ids, calls.parent[callers])
            calls.depth[children] = calls.depth[callers] + (ids >= 0)
            nest.parent[child_rows] = calls.parent[children]
            nest.depth[child_rows] = calls.depth[children]
            nest.caller[child_rows] = calls.serial[callers]
            nest.caller_signature[child_rows] = calls.signature[callers]
        above_level, above = level, np.sort(places[members], kind="stable")
