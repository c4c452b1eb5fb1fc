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
        if self._open and frame.again:
            at = find(self._open.serial, frame.serial[: frame.again])
            self._open.end[at[at >= 0]] = frame.end[: frame.again][at >= 0]
        if frame.depth.any():
            calls = self._with_open(frame, slice(frame.again, None))
            nest = _link(calls, frame)
        else:
            rows = frame.again + np.flatnonzero(frame.end[frame.again :] >= frame.horizon)
            calls, none = self._with_open(frame, rows), np.full(len(frame), NONE)
            nest = Nest(none, np.zeros(len(frame), np.uint8), none, none)
            if frame.again:
                nest = Nest._make(column.copy() for column in nest)
        self._keep_open(calls, frame.horizon)
        for row in range(frame.again):
            for column, value in zip(nest, self._running.pop(int(frame.serial[row])), strict=True):
                column[row] = value
        for row, *_ in frame.unreturned:
            self._running[int(frame.serial[row])] = tuple(column[row] for column in nest)
        return nest

    def _with_open(self, frame: Frame, rows: Array | slice) -> _Calls:
        every = frame.lane, frame.depth, frame.serial, frame.id, frame.signature, frame.end
        columns = [column[rows] for column in every]
        count = len(columns[0])
        calls = _Calls._make([*columns, np.full(count, NONE), np.zeros(count, np.uint8)])
        earlier = self._open or [column[:0] for column in calls]
        return _Calls._make(map(np.concatenate, zip(earlier, calls, strict=True)))

    def _keep_open(self, calls: _Calls, horizon: int) -> None:
        kept = np.flatnonzero((calls.end >= horizon) & (horizon != NEVER))
        # A call that a longjmp left never returns, but the next at its level takes its place.
        places = mix(calls.lane[kept], calls.level[kept])
        order = np.argsort(places, kind="stable")
        kept = np.sort(kept[order[lasts(places[order])]])
        self._open = _Calls._make(column[kept] for column in calls)


def _link(calls: _Calls, frame: Frame) -> Nest:
    """Level by level, gives each new call its lane's latest call of the level above."""
    carried = len(calls.lane) - len(frame) + frame.again
    caller, caller_signature = np.full((2, len(calls.lane)), NONE)
    by_lane = stable_order(calls.lane)
    levels = calls.level.take(by_lane)
    is_new = by_lane >= carried
    for level in range(1, int(levels.max()) + 1):
        is_above = levels == level - 1
        at = np.flatnonzero((levels == level) & is_new)
        if not len(at) or not is_above.any():
            continue
        children = by_lane.take(at)
        callers = by_lane.compress(is_above).take(np.cumsum(is_above).take(at) - 1)
        inside = (callers < children) & (calls.lane.take(callers) == calls.lane.take(children))
        # Or the true caller was lost.
        inside &= calls.end.take(callers) >= frame.start.take(children + (frame.again - carried))
        if not inside.all():
            children, callers = children[inside], callers[inside]
        parent, depth = calls.id.take(callers), calls.depth.take(callers) + np.uint8(1)
        hidden = np.flatnonzero(parent < 0)
        parent[hidden], depth[hidden] = calls.parent[callers[hidden]], depth[hidden] - 1
        calls.parent[children], calls.depth[children] = parent, depth
        caller[children] = calls.serial.take(callers)
        caller_signature[children] = calls.signature.take(callers)
    columns = [c[carried:] for c in (calls.parent, calls.depth, caller, caller_signature)]
    return Nest._make(np.pad(c, (frame.again, 0)) if frame.again else c for c in columns)
