"""Answers "what was the latest event with this key at this time?" for many questions at once."""

import numpy as np

from urtrace.read.arrays import NONE, Array, find, firsts, lasts


class Timeline:
    def __init__(self, keys: Array, times: Array) -> None:
        self._order = np.lexsort((times, keys))
        keys, self._times = keys[self._order], times[self._order]
        first = firsts(keys)
        self._keys = keys[first]
        self._last = np.flatnonzero(lasts(keys))
        self._codes = np.cumsum(first) - 1
        # Times become ranks, so that a key and a time fit one integer that can be searched.
        self._sorted_times = np.sort(times)
        self._scale = len(times) + 1
        self._ranked = self._rank(self._codes, self._times)

    def latest(self, keys: Array, times: Array) -> Array:
        """The position of that event among those given, or NONE."""
        codes = find(self._keys, keys)
        if not len(self._keys):
            return codes
        at = self._last[codes]
        unknown = codes < 0
        earlier = np.flatnonzero((self._times[at] > times) & ~unknown)
        if len(earlier):
            codes = codes[earlier]
            found = np.searchsorted(self._ranked, self._rank(codes, times[earlier]), "right") - 1
            at[earlier] = found
            unknown[earlier] = (found < 0) | (self._codes[found] != codes)
        events: Array = self._order[at]
        events[unknown] = NONE
        return events

    def superseded(self, time: int) -> Array:
        """Which events no question about this time or later can have as its answer."""
        replaced = np.zeros(len(self._order), bool)
        same_key = self._codes[1:] == self._codes[:-1]
        replaced[self._order[:-1]] = same_key & (self._times[1:] <= time)
        return replaced

    def _rank(self, codes: Array, times: Array) -> Array:
        ranks: Array = codes * self._scale + np.searchsorted(self._sorted_times, times, "right")
        return ranks
