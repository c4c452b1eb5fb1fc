"""Which calls failed: a count for each function and result, and the first such call."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from urtrace.analysis.batch import Batch
from urtrace.analysis.labels import Labels


class Failure(NamedTuple):
    api: str
    function: str
    result: str
    calls: int
    first_id: int
    first_start_ns: int
    first_pid: int
    first_tid: int


class Errors:
    """Takes a trace a batch at a time, in order."""

    def __init__(self) -> None:
        self._labels = Labels("api", "function", "result")
        self._counts: Counter[int] = Counter()
        self._first: dict[int, tuple[int, ...]] = {}

    def add(self, batch: Batch) -> None:
        if not batch.frame.failed.any():
            return
        calls = batch.calls
        failed = calls.filter(pc.and_(calls["failed"], calls["result"].is_valid()))
        if not len(failed):
            return
        labels, rows, counts = np.unique(self._labels.of(failed), True, return_counts=True)
        firsts = failed.select(["id", "start_ns", "pid", "tid"]).take(rows).to_pylist()
        for label, count, first in zip(labels.tolist(), counts.tolist(), firsts, strict=True):
            self._counts[label] += count
            self._first.setdefault(label, tuple(first.values()))

    def rows(self) -> list[Failure]:
        """In the order in which they first happened."""
        return [
            Failure._make((*names, self._counts[label], *self._first[label]))
            for names, label in self._labels.names.items()
        ]
