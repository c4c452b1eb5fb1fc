"""Gives what is read from one part of a trace after another the order and numbers of the whole."""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import Generic, TypeVar

import numpy as np

from urtrace.dashboards.index.store import BLOCK, Store
from urtrace.read.arrays import ALWAYS, NEVER, Array, lookup, runs

SAMPLED = 256  # one key in so many is kept in memory
Append = Callable[..., None]  # takes columns by name
Thing = TypeVar("Thing")


class Merger:
    """For a trace of one part, whose rows are in order as they come, it passes them on at once."""

    def __init__(self, waits: bool) -> None:
        self.waits = waits
        self._waiting: dict[Append, _Runs] = {}

    def add(self, append: Append, key: Array, **columns: Array) -> None:
        if not self.waits:
            append(**columns)
        elif len(key):
            if append not in self._waiting:
                self._waiting[append] = _Runs(columns)
            self._waiting[append].add(key, columns)

    def finish(self) -> None:
        for append in list(self._waiting):
            for columns in self._waiting.pop(append).in_order():
                append(**columns)


class Renumbering(Generic[Thing]):
    """From a part's numbers for some things to their places in one list for the whole trace."""

    def __init__(self, things: list[Thing]) -> None:
        self.of_part: list[int] = []
        self._things, self._places = things, dict[Thing, int]()

    def learn(self, own: list[Thing]) -> None:
        for thing in own[len(self.of_part) :]:
            self.of_part.append(self._places.setdefault(thing, len(self._things)))
            if len(self._places) > len(self._things):
                self._things.append(thing)

    def of(self, own: Array) -> Array:
        return lookup(np.array(self.of_part, np.int32), own)


class _Runs:
    """Sorted runs in temporary files. Rows with equal keys stay in the order that they came in."""

    def __init__(self, like: dict[str, Array]) -> None:
        self._names = list(like)
        self._keys = Store(key="i8")
        self._rows = Store(**{name: (v.dtype, v.shape[1:]) for name, v in like.items()})
        self._ends, self._samples = [0], list[Array]()

    def add(self, key: Array, columns: dict[str, Array]) -> None:
        order = np.argsort(key, kind="stable")
        self._keys.append(key=key[order])
        self._rows.append(**{name: values[order] for name, values in columns.items()})
        self._ends.append(len(self._keys))
        self._samples.append(key[order[::SAMPLED]])

    def in_order(self) -> Iterator[dict[str, Array]]:
        """About a block of rows at a time."""
        step = BLOCK // SAMPLED
        bounds = np.r_[ALWAYS, np.sort(np.concatenate(self._samples))[step::step], NEVER]
        cuts = [
            begin + np.searchsorted(self._keys.read("key", slice(begin, end)), bounds)
            for begin, end in pairwise(self._ends)
        ]
        for begins, ends in pairwise(np.transpose(cuts)):
            at = runs(begins, ends - begins)
            order = np.argsort(self._keys.take("key", at), kind="stable")
            yield {name: self._rows.take(name, at)[order] for name in self._names}
