"""Which calls had a fault injected: the collector writes a mark just before each."""

import numpy as np

from urtrace.read.arrays import NONE, Array
from urtrace.read.frame import Frame
from urtrace.read.signatures import MARKS_API

# In the order of enum fault, in collectors/faults/inject.c.
KINDS = {"delay": 0, "error": 1, "memory cap": 2}
_INDEX_BITS = 44


class Injected:
    """Give it the frames in order."""

    def __init__(self) -> None:
        # The marks whose calls are in a later frame, or may come again.
        self._keys, self._kinds = np.empty(0, np.int64), np.empty(0, np.int8)

    def of(self, frame: Frame) -> Array:
        """A code of KINDS for each row, or NONE."""
        found = np.full(len(frame), NONE, np.int8)
        marks = frame.groups(lambda s: (s.api, s.name) == (MARKS_API, "urtrace_fault"))
        if not len(frame) or not (marks or len(self._keys)):
            return found
        own = frame.lane.astype(np.int64) << _INDEX_BITS | frame.in_lanes()[1] % (1 << _INDEX_BITS)
        keys = np.concatenate([self._keys, *(own[rows] + 1 for _, rows in marks)])
        codes = (frame.heap.read(frame.inputs(rows), "u1") - 1 for _, rows in marks)
        kinds = np.concatenate([self._kinds, *(np.minimum(c, 2).astype(np.int8) for c in codes)])
        order = np.argsort(keys)
        at = order[np.minimum(np.searchsorted(keys, own, sorter=order), len(keys) - 1)]
        rows = np.flatnonzero(keys[at] == own)
        found[rows] = kinds[at[rows]]
        waiting = np.ones(len(keys), bool)
        waiting[at[rows[frame.returned[rows]]]] = False
        self._keys, self._kinds = keys[waiting], kinds[waiting]
        return found
