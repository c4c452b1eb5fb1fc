"""Counts, sums and percentiles of durations by label, in memory that does not grow with them."""

from typing import NamedTuple

import numpy as np

from urtrace.read.arrays import NEVER, Array

# A bucket is the exponent and the first six bits of a float's mantissa, so its middle is within 1%
# of all that it holds.
_DROPPED_BITS = 23 - 6
_FIRST_BUCKET = (127 << 6) - 1
_BUCKETS = 64 << 6


class Spread(NamedTuple):
    number: int
    total_ns: int
    p50_ns: int | None
    p90_ns: int | None
    p99_ns: int | None
    max_ns: int | None


class Distributions:
    def __init__(self) -> None:
        self._total = self._least = self._most = np.zeros(0, np.int64)
        self._histogram = np.zeros(0, np.int64)

    def add(self, labels: Array, durations: Array) -> None:
        self._make_room(labels)
        np.add.at(self._total, labels, durations)
        np.minimum.at(self._least, labels, durations)
        np.maximum.at(self._most, labels, durations)
        np.add.at(self._histogram, labels * _BUCKETS + _bucket(durations), 1)

    def merge(self, other: "Distributions", labels: Array) -> None:
        """`labels` has this one's label for each of the other's."""
        self._make_room(labels := labels[: len(other._total)])
        self._total[labels] += other._total
        np.minimum.at(self._least, labels, other._least)
        np.maximum.at(self._most, labels, other._most)
        self._histogram.reshape(-1, _BUCKETS)[labels] += other._histogram.reshape(-1, _BUCKETS)

    def _make_room(self, labels: Array) -> None:
        if (more := int(labels.max(initial=-1)) + 1 - len(self._total)) > 0:
            self._total, self._most = np.pad(self._total, (0, more)), np.pad(self._most, (0, more))
            self._least = np.pad(self._least, (0, more), constant_values=NEVER)
            self._histogram = np.pad(self._histogram, (0, more * _BUCKETS))

    def of(self, label: int) -> Spread:
        below = self._histogram[label * _BUCKETS : (label + 1) * _BUCKETS].cumsum()
        if not below.any():
            return Spread(0, 0, None, None, None, None)
        buckets = np.searchsorted(below * 100, below[-1] * np.array([50, 90, 99]))
        least, most = int(self._least[label]), int(self._most[label])
        p50, p90, p99 = (min(max(int(time), least), most) for time in _middle(buckets))
        return Spread(int(below[-1]), int(self._total[label]), p50, p90, p99, most)


def _bucket(durations: Array) -> Array:
    bits = np.maximum(durations, 0).astype(np.float32).view(np.int32) >> _DROPPED_BITS
    buckets: Array = np.clip(bits - _FIRST_BUCKET, 0, _BUCKETS - 1)
    return buckets


def _middle(buckets: Array) -> Array:
    bits: Array = (buckets + _FIRST_BUCKET) << _DROPPED_BITS | 1 << _DROPPED_BITS - 1
    return bits.astype(np.int32).view(np.float32)
