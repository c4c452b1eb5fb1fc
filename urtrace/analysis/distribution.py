"""Counts, sums and percentiles of durations by label, in memory that does not grow with them."""

from typing import NamedTuple

import numpy as np

from urtrace.read.arrays import NEVER, Array

# A bucket is the exponent and the first six bits of a float's mantissa, so its middle is within 1%
# of all that it holds.
_DROPPED_BITS = 23 - 6
_FIRST_BUCKET = (127 << 6) - 1
_BUCKETS = 64 << 6
# Buckets come in pages, made on first use: a program may have many thousand kernels.
_PAGE_BITS = 6
_PAGE = _PAGES = 1 << _PAGE_BITS
_EMPTY = np.zeros(0, np.int64)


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
        self._pages = np.zeros((0, _PAGES), np.int32)  # rows of `_counts`, whose first stays empty
        self._counts = np.zeros((1, _PAGE), np.int64)

    def add(self, labels: Array, durations: Array) -> None:
        self._make_room(labels)
        np.add.at(self._total, labels, durations)
        np.minimum.at(self._least, labels, durations)
        np.maximum.at(self._most, labels, durations)
        buckets = _bucket(durations)
        rows = self._rows((labels << _PAGE_BITS) + (buckets >> _PAGE_BITS))
        rows <<= _PAGE_BITS
        rows += buckets & _PAGE - 1
        np.add.at(self._counts.reshape(-1), rows.astype(np.intp), 1)

    def merge(self, other: "Distributions", labels: Array) -> None:
        """`labels` has this one's label for each of the other's."""
        self._make_room(labels := labels[: len(other._total)])
        self._total[labels] += other._total
        np.minimum.at(self._least, labels, other._least)
        np.maximum.at(self._most, labels, other._most)
        label, page = np.nonzero(other._pages)
        rows = self._rows(labels[label] * _PAGES + page)
        self._counts[rows] += other._counts[other._pages[label, page]]

    def _rows(self, pages: Array) -> Array:
        table = self._pages.reshape(-1)
        rows: Array = table.take(pages)
        if rows.all():
            return rows
        new = np.unique(pages[rows == 0])
        table[new] = len(self._counts) + np.arange(len(new))
        self._counts = np.pad(self._counts, ((0, len(new)), (0, 0)))
        return self._rows(pages)

    def _make_room(self, labels: Array) -> None:
        if (more := int(labels.max(initial=-1)) + 1 - len(self._total)) > 0:
            self._total, self._most = np.pad(self._total, (0, more)), np.pad(self._most, (0, more))
            self._least = np.pad(self._least, (0, more), constant_values=NEVER)
            self._pages = np.pad(self._pages, ((0, more), (0, 0)))

    def of(self, label: int) -> Spread:
        below = self._counts[self._pages[label]].cumsum() if label < len(self._pages) else _EMPTY
        if not below.any():
            return Spread(0, 0, None, None, None, None)
        buckets = np.searchsorted(below * 100, below[-1] * np.array([50, 90, 99]))
        least, most = int(self._least[label]), int(self._most[label])
        p50, p90, p99 = (min(max(int(time), least), most) for time in _middle(buckets))
        return Spread(int(below[-1]), int(self._total[label]), p50, p90, p99, most)


def _bucket(durations: Array) -> Array:
    bits = durations.astype(np.float32).view(np.int32) >> _DROPPED_BITS  # negative if it is
    buckets: Array = np.clip(bits - _FIRST_BUCKET, 0, _BUCKETS - 1)
    return buckets


def _middle(buckets: Array) -> Array:
    bits: Array = (buckets + _FIRST_BUCKET) << _DROPPED_BITS | 1 << _DROPPED_BITS - 1
    return bits.astype(np.int32).view(np.float32)
