"""Live bytes over time, for each pool of memory."""

from typing import NamedTuple

import numpy as np

from urtrace.analysis import memory
from urtrace.analysis.command_groups import Keys
from urtrace.analysis.places import in_whole
from urtrace.analysis.scan import Scan
from urtrace.dashboards.index.merging import Merger
from urtrace.dashboards.index.store import PAGE, Store
from urtrace.export.columns import numbers
from urtrace.read.arrays import Array, firsts, lasts, split_by

STEPS = 512


class Curve(NamedTuple):
    process: int
    name: str
    time: Array
    peak: Array  # the most within the step that begins then
    after: Array  # what is live when that step ends


class _Page(NamedTuple):
    first: int
    last: int
    thinned: dict[int, Array]  # by pool


class Memory:
    def __init__(self) -> None:
        self.peaks: list[memory.Peak] = []
        self._memory, self._pools = memory.Memory(), Keys("process", "device", "kind")
        self._store = Store(time="i8", live="i8", pool="i4")
        self._pages: list[_Page] = []
        self._earlier: list[memory.Peak] = []  # of other parts
        self._first_process = 0

    def add(self, scan: Scan, merger: Merger) -> None:
        self._first_process = scan.frame.source.first_process
        changes = in_whole(self._memory.add(scan), scan.frame.source)
        if not len(changes):
            return
        for name in ("device", "kind"):
            at = changes.column_names.index(name)
            changes = changes.set_column(at, name, changes[name].dictionary_encode())
        pool = self._pools.of(changes, np.arange(len(changes)))
        time, live = numbers(changes["time_ns"]), numbers(changes["live_bytes"])
        merger.add(self._append, time, time=time, live=live, pool=pool)

    def end_part(self) -> None:
        self._earlier, self._memory = self._peaks(), memory.Memory()

    def _append(self, **columns: Array) -> None:
        self._store.append(**columns)
        for page in range(len(self._pages), len(self._store) // PAGE):
            pools = self._read(slice(page * PAGE, (page + 1) * PAGE))
            first, last = (self._store.row(page * PAGE + at)["time"] for at in (0, PAGE - 1))
            step = (last - first) // STEPS + 1
            thinned = {pool: _thin(points, first, step) for pool, points in pools.items()}
            self._pages.append(_Page(first, last, thinned))

    def publish(self) -> None:
        self.peaks = sorted(self._peaks(), key=lambda peak: -peak.peak_bytes)

    def _peaks(self) -> list[memory.Peak]:
        own = self._memory.peaks()
        return self._earlier + [p._replace(process=p.process + self._first_process) for p in own]

    def window(self, start: int, end: int, step: int) -> list[Curve]:
        """Each curve begins with what is live at `start`."""
        pages, parts = list(self._pages), []
        for number, (first, last, thinned) in enumerate(pages):
            if last >= start and first <= end and (last - first) // STEPS > step:
                parts.append(self._read(slice(number * PAGE, (number + 1) * PAGE)))
            elif first <= end:
                parts.append(thinned)
        parts.append(self._read(slice(len(pages) * PAGE, len(self._store))))
        curves = []
        for (process, device, kind), pool in list(self._pools.labels.items()):
            own = [np.zeros((3, 1), np.int64), *(part[pool] for part in parts if pool in part)]
            points = np.concatenate(own, axis=1)
            begin, stop = np.searchsorted(points[0], [max(start, 0), max(end, 0)], "right")
            points = points[:, begin - 1 : stop]
            points[:2, 0] = start, points[2, 0]
            name = f"{kind} memory on {device}" if device else f"{kind} memory"
            curves.append(Curve(process, name, *_thin(points, start, step)))
        return curves

    def _read(self, rows: slice) -> dict[int, Array]:
        time, live, pool = (self._store.read(name, rows) for name in ("time", "live", "pool"))
        return {number: np.stack([time[at], live[at], live[at]]) for number, at in split_by(pool)}


def _thin(points: Array, origin: int, step: int) -> Array:
    time, peak, after = points
    steps = (time - origin) // step
    at = np.flatnonzero(firsts(steps))
    return np.stack([time[at], np.maximum.reduceat(peak, at), after[lasts(steps)]])
