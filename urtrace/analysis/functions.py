"""Where the time went: count, total and self time and percentiles for each function."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from urtrace.analysis.labels import Labels
from urtrace.read.arrays import NEVER, NONE, Array, find

# Durations are counted in buckets, so that memory does not grow with the trace. A bucket is the
# exponent and the first six bits of a float's mantissa: its middle is within 1% of all it holds.
_DROPPED_BITS = 23 - 6
_FIRST_BUCKET = (127 << 6) - 1
_BUCKETS = 64 << 6


class FunctionTime(NamedTuple):
    api: str
    function: str
    calls: int
    total_ns: int  # of the calls that returned, like all the times
    self_ns: int  # outside the recorded calls nested in them
    p50_ns: int | None
    p90_ns: int | None
    p99_ns: int | None
    max_ns: int | None


class TimeByFunction:
    """Takes a trace's calls a batch at a time, in order."""

    def __init__(self) -> None:
        self._labels = Labels("api", "function")
        self._sums = np.zeros((3, 0), np.int64)  # calls, time, and time in nested calls
        self._least = self._most = np.zeros(0, np.int64)
        self._histogram = np.zeros(0, np.int64)
        self._open = np.zeros((3, 0), np.int64)  # id, label and end of what may enclose later calls

    def add(self, calls: pa.Table) -> None:
        if not len(calls):
            return
        label = self._labels.of(calls)
        self._make_room(len(self._labels.names))
        counts, total, nested = self._sums
        counts += np.bincount(label, minlength=len(counts))
        ids, start = calls["id"].to_numpy(), calls["start_ns"].to_numpy()
        duration, parent = (calls[c].fill_null(NONE).to_numpy() for c in ("duration_ns", "parent"))
        now = start[-1]
        if calls["duration_ns"].null_count:
            returned = duration != NONE
            ids, start, label = ids[returned], start[returned], label[returned]
            duration, parent = duration[returned], parent[returned]
        np.add.at(total, label, duration)
        np.minimum.at(self._least, label, duration)
        np.maximum.at(self._most, label, duration)
        np.add.at(self._histogram, label * _BUCKETS + _bucket(duration), 1)

        known = np.concatenate([self._open, [ids, label, start + duration]], axis=1)
        children = np.flatnonzero(parent != NONE)
        at = find(known[0], parent[children])
        np.add.at(nested, known[1, at[at != NONE]], duration[children[at != NONE]])
        self._open = known[:, known[2] >= now]

    def rows(self) -> list[FunctionTime]:
        """By self time, the most first."""
        rows = [self._row(label, *names) for label, names in enumerate(self._labels.names)]
        return sorted(rows, key=lambda row: (-row.self_ns, row.function))

    def _row(self, label: int, api: str, function: str) -> FunctionTime:
        calls, total, nested = self._sums[:, label].tolist()
        below = self._histogram.reshape(-1, _BUCKETS)[label].cumsum()
        if not below[-1]:
            return FunctionTime(api, function, calls, 0, 0, None, None, None, None)
        buckets = np.searchsorted(below * 100, below[-1] * np.array([50, 90, 99]))
        least, most = int(self._least[label]), int(self._most[label])
        p50, p90, p99 = (min(max(int(time), least), most) for time in _middle(buckets))
        return FunctionTime(
            api, function, calls, total, max(0, total - nested), p50, p90, p99, most
        )

    def _make_room(self, labels: int) -> None:
        if more := labels - len(self._most):
            self._sums = np.pad(self._sums, [(0, 0), (0, more)])
            self._least = np.pad(self._least, (0, more), constant_values=NEVER)
            self._most = np.pad(self._most, (0, more))
            self._histogram = np.pad(self._histogram, (0, more * _BUCKETS))


def _bucket(durations: Array) -> Array:
    bits = durations.astype(np.float32).view(np.int32) >> _DROPPED_BITS
    return np.clip(bits - _FIRST_BUCKET, 0, _BUCKETS - 1)


def _middle(buckets: Array) -> Array:
    bits: Array = ((buckets + _FIRST_BUCKET) << _DROPPED_BITS) + (1 << _DROPPED_BITS) // 2
    return bits.astype(np.int32).view(np.float32)
