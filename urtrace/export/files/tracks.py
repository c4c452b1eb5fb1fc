"""The rows of a timeline: processes, threads, queues, ranges and counters."""

import os
from collections import defaultdict
from collections.abc import Callable
from typing import Literal, NamedTuple, TypeVar

import numpy as np

from urtrace.export.columns import Integers
from urtrace.export.files.lanes import Lanes
from urtrace.export.files.selection import Whole
from urtrace.export.scalars import printable
from urtrace.read.arrays import NONE, split_by
from urtrace.read.process import Process

Number = TypeVar("Number", int, Integers)
Kind = Literal["process", "thread", "slices", "bytes", "count"]
_FIRST_MADE_UP = 1 << 23  # above any pid of Linux


class Track(NamedTuple):
    kind: Kind
    name: str
    parent: int  # the process's track
    pid: int
    tid: int


class Tracks:
    """Numbers tracks from 0, in order of first use."""

    def __init__(self, processes: list[Process], whole: Whole) -> None:
        self.known: list[Track] = []
        self._processes, self._announced = processes, 0
        self._numbers: dict[tuple[int, Kind, str, int], int] = {}
        self._owners = dict.fromkeys(whole.taken, NONE)
        self._lanes: defaultdict[int, Lanes] = defaultdict(Lanes)
        self._whole = whole

    def in_whole(self, number: Number) -> Number:
        """A number that no other share's track has."""
        return number * self._whole.shares + self._whole.share

    def new(self) -> list[tuple[int, Track]]:
        first, self._announced = self._announced, len(self.known)
        return list(enumerate(self.known[first:], first))

    def thread(self, process: int, tid: int) -> int:
        main = tid == self._processes[process].pid
        return self.number(process, "thread", "main" if main else f"thread {tid}", tid=tid)

    def number(self, process: int, kind: Kind, name: str, lane: int = 0, tid: int = 0) -> int:
        key = process, kind, name, lane
        if key not in self._numbers:
            if kind == "process":
                parent, pid = len(self.known), self._unique(process, tid)
            else:
                owner = self._processes[process]
                parent = self.number(process, "process", self._title(owner), tid=owner.pid)
                pid = self.known[parent].pid
            tid = pid if name == "main" else self._unique(process, tid)
            self._numbers[key] = len(self.known)
            self.known.append(Track(kind, printable(name), parent, pid, tid))
        return self._numbers[key]

    def losses(self, title: str) -> int:
        """A track in a process of its own, since losses are counted for the whole trace."""
        parent = len(self.known)
        pid = _FIRST_MADE_UP + self.in_whole(parent)
        self.known += [Track("process", title, parent, pid, pid)]
        self.known += [Track("thread", "not recorded", parent, pid, pid)]
        return parent + 1

    def spread(
        self, labels: Integers, name: Callable[[int], tuple[int, str]], *times: Integers
    ) -> Integers:
        """A track for each interval: one of those that have the process and name of its label."""
        tracks = np.empty(len(labels), np.int64)
        for label, rows in split_by(labels):
            process, title = name(label)
            lanes = self._lanes[self.number(process, "slices", title)]
            lane = lanes.assign(times[0][rows], times[1][rows])
            numbers = [self.number(process, "slices", title, n) for n in range(lane.max() + 1)]
            tracks[rows] = np.array(numbers)[lane]
        return tracks

    def _unique(self, process: int, number: int) -> int:
        """Viewers merge equal ids, which two hosts or the two sides of an exec may have."""
        if number and self._owners.setdefault(number, process) == process:
            return number
        return _FIRST_MADE_UP + self.in_whole(len(self.known))

    def _title(self, process: Process) -> str:
        words = [os.path.basename(process.executable) or "process"]
        words += [] if process.rank is None else [f"rank {process.rank}"]
        words += [f"on {process.host}"] * self._whole.many_hosts
        return " ".join(words)
