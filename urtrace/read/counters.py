"""Gives out a pass's ids of calls and handles, and the numbers in the handles' names."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from urtrace.read.arrays import Array

if TYPE_CHECKING:
    from urtrace.read.frame import Frame

CALLS, HANDLES = "all calls", "all handles"  # any other series is a kind of handle


class Counters:
    """Each series counts from 0. A part of a trace may count otherwise, but always upwards."""

    def __init__(self) -> None:
        self._given: Counter[str] = Counter()

    def next(self, series: str, frame: "Frame", rows: Array) -> Array:
        """A number for each of these rows, which are in order."""
        first = self._given[series]
        self._given[series] += len(rows)
        return np.arange(first, first + len(rows))
