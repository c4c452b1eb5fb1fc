"""Which call each call was made inside."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import repeat
from typing import NamedTuple

import numpy as np

from urtrace.read.arrays import NEVER, NONE, Array, find, lasts, mix, stable_order
from urtrace.read.frame import Frame


class Nest(NamedTuple):
    """For each row of a frame."""

    parent: Array  # the id of the nearest enclosing call that is not hidden
    depth: Array  # how many such calls enclose it
    timed_parent: Array  # that parent's signature, if it has returned
    caller: Array  # the serial of the enclosing call, hidden or not
    caller_signature: Array


class _Calls(NamedTuple):
    lane: Array
    level: Array  # the recorded depth
    serial: Array
    id: Array
    signature: Array
    end: Array


def _outermost(count: int) -> Nest:
    none = np.full(count, NONE)
    return Nest(none, np.zeros(count, np.uint8), none, none, none)


class Nesting:
    def __init__(self) -> None:
        # The calls that later ones may yet be inside.
        self._open = _Calls._make(np.empty(0, np.uint8) for _ in _Calls._fields)
        self._open_nest = _outermost(0)
        self._running: dict[int, tuple[int, ...]] = {}

    @property
    def open_serials(self) -> Array:
        return self._open.serial.astype(np.int64)

    def advance(self, frame: Frame) -> Callable[[], Nest]:
        """Many passes never ask for the nest, so this links only the calls that stay open."""
        again = frame.again
        if again:
            at = find(self._open.serial, frame.serial[:again])
            self._open.end[at[at >= 0]] = frame.end[:again][at >= 0]
        old, old_nest = self._open, self._open_nest
        whole = cache(partial(_nest_of, frame, old, old_nest, self._take_returned(frame)))
        rows = (
            again + np.flatnonzero(frame.end[again:] >= frame.horizon)[: 0 if frame.last else None]
        )
        calls = _after(old, frame, rows)
        nest = _link(calls, old_nest, frame.start.take(rows))
        # After a longjmp, or in a fiber, a call can outlast its caller.
        if frame.unreturned or (frame.depth.take(rows) != nest.depth[len(old.id) :]).any():
            nest = Nest._make(
                np.append(a, b.take(rows)) for a, b in zip(old_nest, whole(), strict=True)
            )
        self._keep_open(calls, nest, frame.horizon)
        for row, *_ in frame.unreturned:
            self._running[int(frame.serial[row])] = tuple(column[row] for column in whole())
        return whole

    def _take_returned(self, frame: Frame) -> list[tuple[int, ...]]:
        """The nest of each call that comes again. Its parent may have returned with it."""
        serials, ids, signatures = (
            column[: frame.again].tolist() for column in (frame.serial, frame.id, frame.signature)
        )
        returned = {id_: number for id_, number in zip(ids, signatures, strict=True) if id_ >= 0}
        return [
            (parent, depth, returned.get(parent, timed), *caller)
            for parent, depth, timed, *caller in map(self._running.pop, serials)
        ]

    def _keep_open(self, calls: _Calls, nest: Nest, horizon: int) -> None:
        kept = np.flatnonzero(calls.end[:-1] >= horizon)[: 0 if horizon == NEVER else None]
        # A call that a longjmp left never returns, but the next at its level takes its place.
        places = mix(calls.lane[kept], calls.level[kept])
        order = np.argsort(places, kind="stable")
        kept = np.sort(kept[order[lasts(places[order])]])
        self._open = _Calls._make(column[kept] for column in calls)
        self._open_nest = Nest._make(column[kept] for column in nest)


def _after(old: _Calls, frame: Frame, rows: Array | slice) -> _Calls:
    """A last row stands for no call, so that NONE can be looked up."""
    every = frame.lane, frame.depth, frame.serial, frame.id, frame.signature, frame.end
    return _Calls._make(
        np.concatenate([before, new[rows], np.array([NONE]).astype(new.dtype)], dtype=new.dtype)
        for before, new in zip(old, every, strict=True)
    )


def _nest_of(frame: Frame, old: _Calls, old_nest: Nest, again: list[tuple[int, ...]]) -> Nest:
    new = slice(frame.again, None)
    if frame.depth[new].any():
        linked = _link(_after(old, frame, new), old_nest, frame.start[new])
        nest = Nest._make(column[len(old.id) :] for column in linked)
    else:
        nest = _outermost(len(frame) - frame.again)
    return Nest._make(map(np.insert, nest, repeat(0), zip(*again, strict=True))) if again else nest


def _link(calls: _Calls, carried: Nest, start: Array) -> Nest:
    """For the carried calls and then the new ones, which begin at `start`."""
    old = len(carried.depth)
    callers_at = np.full(old + len(start), NONE)
    depth = np.append(carried.depth, np.zeros(len(start), np.uint8))
    in_hidden = []
    for children, callers in _by_level(calls, old, start) if len(start) else ():
        is_shown = calls.id.take(callers) >= 0
        callers_at[children], depth[children] = callers, depth.take(callers) + is_shown
        in_hidden.append(children.compress(~is_shown))
    parent, serial, signature = (
        c.take(callers_at) for c in (calls.id, calls.serial, calls.signature)
    )
    timed = signature.copy()
    if (calls.end == NEVER).any():
        timed[calls.end.take(callers_at) == NEVER] = NONE
    parent[:old], timed[:old] = carried.parent, carried.timed_parent
    for children in in_hidden:
        for column in parent, timed:
            column[children] = column.take(callers_at.take(children))
    return Nest(parent, depth, timed, serial, signature)


def _by_level(calls: _Calls, old: int, start: Array) -> Iterator[tuple[Array, Array]]:
    """The new calls of each level, and for each its lane's latest call of the level above."""
    by_lane = stable_order(calls.lane[:-1])
    levels = calls.level.take(by_lane)
    at = np.flatnonzero(levels == 0)
    for level in range(1, int(levels.max()) + 1):
        above, at = at, np.flatnonzero(levels == level)
        if not len(at) or not len(above):
            continue
        if 16 * len(at) < len(levels):
            before: Array = np.searchsorted(above, at)
        else:
            before = np.cumsum(levels == level - 1, dtype=np.int32).take(at)
        children, callers = by_lane.take(at), by_lane.take(above.take(before - 1))
        inside = (callers < children) & (children >= old)
        inside &= calls.lane.take(callers) == calls.lane.take(children)
        # Or the true caller was lost.
        inside &= calls.end.take(callers) >= start.take(children - old, mode="clip")
        yield (children, callers) if inside.all() else (children[inside], callers[inside])
