"""Where the time went: count, total and self time and percentiles for each function."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from urtrace.analysis.distribution import Distributions
from urtrace.analysis.labels import Labels, adopt
from urtrace.read.arrays import NONE, find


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
        self._sums = np.zeros((2, 0), np.int64)  # calls, and time in nested calls
        self._times = Distributions()
        self._open = np.zeros((3, 0), np.int64)  # id, label and end of what may enclose later calls

    def add(self, calls: pa.Table) -> None:
        if not len(calls):
            return
        label = self._labels.of(calls)
        more = len(self._labels.names) - self._sums.shape[1]
        counts, nested = self._sums = np.pad(self._sums, [(0, 0), (0, more)])
        counts += np.bincount(label, minlength=len(counts))
        ids, start = calls["id"].to_numpy(), calls["start_ns"].to_numpy()
        duration, parent = (calls[c].fill_null(NONE).to_numpy() for c in ("duration_ns", "parent"))
        now = start[-1]
        if calls["duration_ns"].null_count:
            returned = duration != NONE
            ids, start, label = ids[returned], start[returned], label[returned]
            duration, parent = duration[returned], parent[returned]
        self._times.add(label, duration)

        known = np.concatenate([self._open, [ids, label, start + duration]], axis=1)
        children = np.flatnonzero(parent != NONE)
        at = find(known[0], parent[children])
        np.add.at(nested, known[1, at[at != NONE]], duration[children[at != NONE]])
        self._open = known[:, known[2] >= now]

    def merge(self, other: "TimeByFunction") -> None:
        """Takes in the sums of other processes."""
        labels = adopt(self._labels.names, other._labels.names)
        self._sums = np.pad(
            self._sums, [(0, 0), (0, len(self._labels.names) - self._sums.shape[1])]
        )
        self._sums[:, labels] += other._sums
        self._times.merge(other._times, labels)

    def rows(self) -> list[FunctionTime]:
        """By self time, the most first."""
        rows = [self._row(label, *names) for label, names in enumerate(self._labels.names)]
        return sorted(rows, key=lambda row: (-row.self_ns, row.function))

    def _row(self, label: int, api: str, function: str) -> FunctionTime:
        (calls, nested), times = self._sums[:, label].tolist(), self._times.of(label)
        total = times.total_ns
        return FunctionTime(api, function, calls, total, max(0, total - nested), *times[2:])
