"""What a layer costs above the one beneath it, as Unified Runtime does above OpenCL."""

from typing import NamedTuple

import numpy as np

from urtrace.analysis.batch import Batch
from urtrace.analysis.functions import TimeByFunction


class Overhead(NamedTuple):
    api: str
    function: str
    calls: int
    total_ns: int
    beneath_ns: int
    own_ns: int
    own_ns_per_call: float
    own_share: float


class Overheads:
    """Takes a trace a batch at a time, in order."""

    def __init__(self) -> None:
        self._times = TimeByFunction()
        self._nested: set[str] = set()

    def add(self, batch: Batch) -> None:
        self._times.add(batch)
        frame = batch.frame
        nested = np.bincount(frame.signature[(batch.nest.parent >= 0) & ~frame.hidden])
        self._nested.update(frame.signatures[n].api for n in np.flatnonzero(nested).tolist())

    def merge(self, other: "Overheads") -> None:
        self._times.merge(other._times)
        self._nested |= other._nested

    def rows(self) -> list[Overhead]:
        """The functions of each layer that has another beneath it, by their own time."""
        rows = self._times.rows()
        upper = {r.api for r in rows if r.self_ns < r.total_ns and self._nested - {r.api}}
        return [
            Overhead(api, name, calls, total, total - own, own, own / calls, own / max(total, 1))
            for api, name, calls, total, own, *_ in rows
            if api in upper
        ]
