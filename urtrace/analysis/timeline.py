"""Answers "what was the latest event with this key at this time?" for many questions at once."""

import numpy as np

from urtrace.read.arrays import ALWAYS, NONE, Array, offsets_of, stable_order
from urtrace.read.keys import KeyIndex


class Timeline:
    def __init__(self, keys: Array, times: Array) -> None:
        self._keys = KeyIndex(keys)
        codes = self._keys.first
        by_time = np.argsort(times, kind="stable")
        order = by_time.take(stable_order(codes.take(by_time)))  # by key, then by time
        self._starts = offsets_of(np.bincount(codes))
        # A last event stands for every key that is unknown, whose code is NONE.
        self._order, self._times = np.append(order, NONE), np.append(times.take(order), ALWAYS)
        self._newest = np.append(self._starts[1:] - 1, NONE)

    def latest(self, keys: Array, times: Array) -> Array:
        """The position of that event among those given, or NONE."""
        codes = self._keys.find(keys)
        at = self._newest.take(codes)
        if len(earlier := np.flatnonzero(self._times.take(at) > times)):
            starts = self._starts.take(codes.take(earlier))
            at[earlier] = self._bisect(starts, at.take(earlier), times.take(earlier))
        events: Array = self._order.take(at)
        return events

    def superseded(self, time: int) -> Array:
        """Which events no question about this time or later can have as its answer."""
        followed = self._times[1:] <= time
        followed[self._newest[:-1]] = False
        replaced = np.empty_like(followed)
        replaced[self._order[:-1]] = followed
        return replaced

    def _bisect(self, starts: Array, later: Array, times: Array) -> Array:
        """The last event at or before each time, from `starts` on, or NONE. `later` is past it."""
        found, probe = starts - 1, np.empty_like(starts)
        for bit in reversed(range(int((later - starts).max()).bit_length())):
            np.minimum(np.add(found, 1 << bit, out=probe), later, out=probe)
            found += (self._times.take(probe) <= times) * (1 << bit)
        np.putmask(found, found < starts, NONE)
        return found
