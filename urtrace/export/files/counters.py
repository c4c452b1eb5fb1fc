"""Live bytes in each pool of memory, and commands in each queue, over time."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from urtrace.analysis.command_groups import Keys
from urtrace.export.columns import Integers, numbers, present
from urtrace.export.files.selection import Part, Selected
from urtrace.export.files.tracks import Tracks
from urtrace.read.arrays import ALWAYS, split_by

_HELD = 1 << 16  # changes of depth that wait for commands which are timed out of order


class Samples(NamedTuple):
    track: Integers
    time: Integers
    value: Integers


class Counters:
    QUEUE = ("process", "device", "queue_name")

    def __init__(self, selected: Selected, tracks: Tracks) -> None:
        self._selected, self._tracks = selected, tracks
        self._pools, self._queues = Keys("process", "device", "kind"), Keys(*self.QUEUE)
        self._held = np.empty((3, 0), np.int64)
        self._depths: Counter[int] = Counter()
        self._latest = int(ALWAYS)
        self._before_window: dict[int, int] = {}

    @staticmethod
    def queue_title(process: int, device: str | None, queue: str) -> tuple[int, str]:
        return process, f"{device or 'device'} {queue}"

    def samples(self, part: Part) -> Iterator[Samples]:
        for every in (self._memory(part.memory), self._depth(part.every_command, part.last)):
            early = every.time < self._selected.start
            for track, rows in split_by(every.track[early]):
                self._before_window[track] = int(every.value[early][rows[-1]])
            if (inside := self._selected.overlaps(every.time, every.time)).any():
                yield Samples._make(column[inside] for column in every)
        if part.last and self._before_window:
            tracks, values = np.array(list(self._before_window.items())).T
            yield Samples(tracks, np.full(len(tracks), self._selected.start - 1), values)

    def _memory(self, changes: pa.Table) -> Samples:
        if not len(changes):
            return Samples._make(np.empty((3, 0), np.int64))
        pools = pa.table({
            "process": changes["process"],
            **{name: changes[name].dictionary_encode() for name in ("device", "kind")},
        })  # fmt: skip
        labels = self._pools.of(pools, np.arange(len(pools)))
        tracks = [
            self._tracks.number(process, "bytes", f"memory: {kind}{f' on {on}' if on else ''}")
            for process, on, kind in self._pools.labels
        ]
        return Samples(
            np.array(tracks)[labels], *map(numbers, changes.select(["time_ns", "live_bytes"]))
        )

    def _depth(self, commands: pa.Table, last: bool) -> Samples:
        held = [self._held]
        if len(timed := np.flatnonzero(present(commands["end_ns"]))):
            labels = self._queues.of(commands, timed)
            titles = (self.queue_title(*queue) for queue in self._queues.labels)
            tracks = np.array([self._tracks.number(p, "count", f"{t} depth") for p, t in titles])
            for name, step in (("queued_ns", 1), ("end_ns", -1)):
                times = np.maximum(numbers(commands[name])[timed], self._latest)
                held.append(np.stack([tracks[labels], times, np.full(len(timed), step)]))
        changes = np.concatenate(held, axis=1)
        order = np.argsort(changes[1], kind="stable")
        now, later = np.split(order, [len(order) if last else max(0, len(order) - _HELD)])
        (track, time, steps), self._held = changes[:, now], changes[:, later]
        self._latest = int(time.max(initial=self._latest))
        depth = np.empty_like(steps)
        for number, rows in split_by(track):
            depth[rows] = self._depths[number] + np.cumsum(steps[rows])
            self._depths[number] = int(depth[rows[-1]])
        return Samples(track, time, depth)
