"""Where the time went: count, total and self time and percentiles for each function."""

from typing import NamedTuple

import numpy as np

from urtrace.analysis.batch import Batch
from urtrace.analysis.distribution import Distributions
from urtrace.analysis.labels import adopt
from urtrace.read.arrays import Array
from urtrace.read.frame import Frame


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
    """Takes a trace a batch at a time, in order."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, str], int] = {}
        self._sums = np.zeros((2, 0), np.int64)  # calls, and time in nested calls
        self._times = Distributions()

    def add(self, batch: Batch, following: bool = False) -> None:
        """When following, a running call is left for the batch in which it comes again."""
        frame = batch.frame
        unseen = np.flatnonzero(frame.hidden | ~frame.returned if following else frame.hidden)
        calls = frame.calls_by_signature - _sums(frame, frame.signature.take(unseen), 1)
        timed = frame.returned & ~frame.hidden
        rows = slice(None) if timed.all() else np.flatnonzero(timed)
        duration, parents = frame.duration[rows], batch.nest.timed_parent
        inside = _sums(frame, parents[rows], duration) if frame.depth.any() else 0 * calls
        called, labels = np.flatnonzero(calls | inside), np.zeros(len(calls), np.intp)
        signatures = (frame.signatures[number] for number in called.tolist())
        labels[called] = adopt(self._names, ((s.api, s.name) for s in signatures))
        for sums, more in zip(self._with_room(), (calls, inside), strict=True):
            np.add.at(sums, labels[called], more[called])
        self._times.add(labels.take(frame.signature[rows]), duration)

    def merge(self, other: "TimeByFunction") -> None:
        """Takes in the sums of other processes."""
        labels = adopt(self._names, other._names)
        self._with_room()[:, labels] += other._sums
        self._times.merge(other._times, labels)

    def rows(self) -> list[FunctionTime]:
        """By self time, the most first."""
        rows = [self._row(label, *names) for label, names in enumerate(self._names)]
        return sorted(rows, key=lambda row: (-row.self_ns, row.function, row.api))

    def _with_room(self) -> Array:
        self._sums = np.pad(self._sums, [(0, 0), (0, len(self._names) - self._sums.shape[1])])
        return self._sums

    def _row(self, label: int, api: str, function: str) -> FunctionTime:
        (calls, nested), times = self._sums[:, label].tolist(), self._times.of(label)
        total = times.total_ns
        return FunctionTime(api, function, calls, total, max(0, total - nested), *times[2:])


def _sums(frame: Frame, signatures: Array, values: Array | int) -> Array:
    sums = np.zeros(len(frame.signatures) + 1, np.int64)  # the last is for NONE
    np.add.at(sums, signatures, values)
    return sums[:-1]
