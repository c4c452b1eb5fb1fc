"""Where the time went: count, total and self time and percentiles for each function."""

from typing import NamedTuple

import numpy as np

from urtrace.analysis.batch import Batch
from urtrace.analysis.distribution import Distributions
from urtrace.analysis.labels import adopt
from urtrace.read.arrays import NONE, Array, find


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
        self._open = np.zeros((3, 0), np.int64)  # id, label and end of what may enclose later calls

    def add(self, batch: Batch, following: bool = False) -> None:
        """When following, a running call is left for the batch in which it comes again."""
        frame = batch.frame
        timed = frame.returned & ~frame.hidden
        running = np.flatnonzero(~(frame.returned | frame.hidden | following))
        rows = slice(None) if timed.all() else np.flatnonzero(timed)
        signature = frame.signature[rows].astype(np.intp)
        calls = np.bincount(signature, minlength=len(frame.signatures))
        np.add.at(calls, frame.signature[running], 1)
        called, labels = np.flatnonzero(calls), np.zeros(len(calls), np.intp)
        signatures = (frame.signatures[number] for number in called.tolist())
        labels[called] = adopt(self._names, ((s.api, s.name) for s in signatures))
        counts, nested = self._with_room()
        np.add.at(counts, labels[called], calls[called])
        label, duration = labels.take(signature), frame.duration[rows]
        self._times.add(label, duration)

        children = np.flatnonzero(timed & (batch.nest.parent >= 0))
        late = np.flatnonzero(timed & (frame.end >= frame.horizon))
        if len(children):
            ids = np.concatenate([self._open[0], frame.id[rows]])
            at = find(ids, batch.nest.parent.take(children))
            outer = np.concatenate([self._open[1], label]).take(at)
            np.add.at(nested, outer, frame.duration.take(children) * (at != NONE))
        new = frame.id[late], labels[frame.signature[late]], frame.end[late]
        self._open = np.hstack([self._open[:, self._open[2] >= frame.horizon], new])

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
