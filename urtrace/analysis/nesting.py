"""Which call each call was made inside."""

from typing import NamedTuple

import numpy as np

from urtrace.read.arrays import NEVER, NONE, Array, find, lasts, mix, stable_order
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
        chosen = slice(None) if len(rows) == len(frame) else rows
        unset = np.full(len(rows), NONE), np.zeros(len(rows), np.uint8)
        calls = _Calls._make([*(column[chosen] for column in columns), *unset])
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
    carried = len(calls.lane) - len(rows)
    by_lane = stable_order(calls.lane)
    levels = calls.level[by_lane]
    for level in np.flatnonzero(np.bincount(levels)[1:]) + 1:
        is_above = levels == level - 1
        above = by_lane[is_above]
        at = np.flatnonzero((levels == level) & (by_lane >= carried))
        children, callers = by_lane[at], np.cumsum(is_above)[at] - 1
        if not len(above):
            continue
        callers, child_rows = above[callers], rows[children - carried]
        inside = (callers < children) & (calls.lane[callers] == calls.lane[children])
        inside &= calls.end[callers] >= frame.start[child_rows]  # or the true caller was lost
        if not inside.all():
            children, callers, child_rows = children[inside], callers[inside], child_rows[inside]
        parent, depth = calls.id[callers], calls.depth[callers] + np.uint8(1)
        hidden = np.flatnonzero(parent < 0)
        parent[hidden], depth[hidden] = calls.parent[callers[hidden]], depth[hidden] - 1
        calls.parent[children] = nest.parent[child_rows] = parent
        calls.depth[children] = nest.depth[child_rows] = depth
        nest.caller[child_rows] = calls.serial[callers]
        nest.caller_signature[child_rows] = calls.signature[callers]
