"""How evenly a job's work is spread over its ranks, and which ranks hold it up."""

import statistics
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from urtrace.analysis.batch import Batch
from urtrace.analysis.utilisation import DeviceUse
from urtrace.read.arrays import ALWAYS, NEVER
from urtrace.read.process import Process

# Each is taken on the rank's own clock, so an error between hosts cannot make a straggler.
MEASURES = {"device_ns": "device time", "call_ns": "time in calls", "elapsed_ns": "elapsed"}
ABOVE_MEDIAN = 0.2
OF_ELAPSED = 0.05  # a smaller excess cannot matter to the job


class RankLoad(NamedTuple):
    rank: int
    host: str
    calls: int
    call_ns: int  # in outermost calls that returned, summed over threads
    device_ns: int  # busy, summed over devices
    elapsed_ns: int  # from the start of its first call to the end of its last
    end_ns: int | None
    straggler: str | None  # the first measure by which it is one


class Imbalance(NamedTuple):
    measure: str
    least_ns: int
    median_ns: int
    most_ns: int
    most_rank: int
    imbalance: float  # the most over the mean, less one


class Ranks:
    """Takes a trace a batch at a time. It costs nothing if there are no ranks."""

    def __init__(self, processes: list[Process]) -> None:
        self._processes = processes
        self._wanted = any(process.rank is not None for process in processes)
        self._sums = np.repeat([[0], [0], [NEVER], [ALWAYS]], len(processes), axis=1)

    def add(self, batch: Batch) -> None:
        if self._wanted:
            frame, (calls, time, first, last) = batch.frame, self._sums
            rows = np.flatnonzero(~frame.hidden)
            process, start = frame.process[rows].astype(np.intp), frame.start[rows]
            duration = (frame.duration * frame.returned)[rows]
            calls += np.bincount(process, minlength=len(calls))
            np.add.at(time, process, duration * (batch.nest.depth[rows] == 0))
            np.minimum.at(first, process, start)
            np.maximum.at(last, process, start + duration)

    def merge(self, other: "Ranks") -> None:
        """Its processes follow these."""
        self._processes = self._processes + other._processes
        self._sums = np.concatenate([self._sums, other._sums], axis=1)

    def rows(self, devices: Iterable[DeviceUse]) -> list[RankLoad]:
        """By rank. A rank's child processes count as its own."""
        busy = [0] * len(self._processes)
        for device in devices:
            busy[device.process] += device.busy_ns
        members: dict[int, list[int]] = {}
        for number, process in enumerate(self._processes):
            if (rank := process.rank) is not None:
                members.setdefault(rank, []).append(number)
        loads = []
        for rank, own in sorted(members.items()):
            calls, time, first, last = self._sums[:, own].tolist()
            sums = sum(calls), sum(time), sum(busy[number] for number in own)
            span = (max(last) - min(first), max(last)) if any(calls) else (0, None)
            loads.append(RankLoad._make((rank, self._processes[own[0]].host, *sums, *span, None)))
        return _with_stragglers(loads)


def imbalance(loads: list[RankLoad]) -> list[Imbalance]:
    rows = []
    for measure in MEASURES:
        if any(values := [getattr(load, measure) for load in loads]):
            most = max(values)
            spread = min(values), statistics.median_low(values), most
            excess = most / statistics.fmean(values) - 1
            rows.append(Imbalance(measure, *spread, loads[values.index(most)].rank, excess))
    return rows


def _with_stragglers(loads: list[RankLoad]) -> list[RankLoad]:
    medians = {row.measure: row.median_ns for row in imbalance(loads)}
    least = OF_ELAPSED * medians.get("elapsed_ns", 0)
    limits = {name: median + max(ABOVE_MEDIAN * median, least) for name, median in medians.items()}
    return [
        load._replace(straggler=next((m for m in limits if getattr(load, m) > limits[m]), None))
        for load in loads
    ]
