"""Answers "what was the latest event with this key at this time?" for many questions at once."""

import copy

import numpy as np

from urtrace.read.arrays import NONE, Array, offsets_of, stable_order
from urtrace.read.arrow import arrow, index_in, numbers


class Timeline:
    def __init__(self, keys: Array, times: Array) -> None:
        encoded = arrow(keys).dictionary_encode()
        self._keys, codes = numbers(encoded.dictionary), numbers(encoded.indices)
        by_time = np.argsort(times, kind="stable")
        self._order = by_time[stable_order(codes[by_time])]  # by key, then by time
        self._times = times[self._order]
        self._starts = offsets_of(np.bincount(codes))

    def renumbered(self, positions: Array) -> "Timeline":
        """The same events, each now at another position."""
        moved = copy.copy(self)
        moved._order = positions[self._order]
        return moved

    def latest(self, keys: Array, times: Array) -> Array:
        """The position of that event among those given, or NONE."""
        codes = index_in(self._keys, keys).astype(np.intp)
        if not len(self._keys):
            return codes
        at = self._starts[codes + 1] - 1
        unknown = codes < 0
        earlier = np.flatnonzero((self._times[at] > times) & ~unknown)
        if len(earlier):
            starts = self._starts[codes[earlier]]
            at[earlier] = found = self._bisect(starts - 1, at[earlier], times[earlier])
            unknown[earlier] = found < starts
        events: Array = self._order[at]
        events[unknown] = NONE
        return events

    def superseded(self, time: int) -> Array:
        """Which events no question about this time or later can have as its answer."""
        followed = np.roll(self._times <= time, -1)
        followed[self._starts[1:] - 1] = False
        replaced = np.empty_like(followed)
        replaced[self._order] = followed
        return replaced

    def _bisect(self, low: Array, high: Array, times: Array) -> Array:
        """The last event at or before each time, from `low` up to but not including `high`."""
        found, asking = low.copy(), np.arange(len(low))
        while len(unsure := np.flatnonzero(high - low > 1)):
            asking, low, high, times = asking[unsure], low[unsure], high[unsure], times[unsure]
            middle = (low + high) >> 1
            before = self._times[middle] <= times
            found[asking] = low = low + (middle - low) * before
            high = middle + (high - middle) * before
        return found
