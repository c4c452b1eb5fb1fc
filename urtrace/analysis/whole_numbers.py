"""Parts of a trace whose calls and handles have the ids and names that they have in the whole.

A first pass notes when each part gives out each number. Merging those times gives the numbers that
one pass over the whole would have given, and the parts then count with those.
"""

from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from urtrace.analysis.batch import SIZE, batches
from urtrace.analysis.parts import Scheduler, parts_of, streams
from urtrace.errors import UrtraceError
from urtrace.read.arrays import NEVER, Array
from urtrace.read.counters import Counters
from urtrace.read.frame import Frame
from urtrace.read.source import Source
from urtrace.read.spool import Spool, Stretch

SAMPLED, MERGED = 256, 1 << 19  # one time in so many stays in memory; so many are sorted at once
# Calls that start together are in the order of their chunks: by base time, then by process name.
_MOMENT = np.dtype([("time", "i8"), ("into_chunk", "u4"), ("process", "u4")])


def numbered_parts(source: Source, scheduler: Scheduler, size: int = SIZE) -> list[Source]:
    """Read them in batches of this size, on which it depends when a dead handle is forgotten."""
    parts = parts_of(source)
    if len(parts) == 1:
        return parts
    by_name = np.argsort([process.name for process in source.processes]).argsort()
    every: defaultdict[str, _Series] = defaultdict(_Series)
    for number, noted in enumerate(streams(partial(_moments, size), parts, scheduler)):
        for series, moments in noted:
            moments["process"] = by_name[parts[number].first_process + moments["process"]]
            every[series].add(number, moments)
    numbers = {name: every.pop(name).numbers() for name in list(every)}
    for number, part in enumerate(parts):
        own = {name: by_part[number] for name, by_part in numbers.items() if number in by_part}
        part.counters = partial(_Replaying, own)
    return parts


class _Noting(Counters):
    def __init__(self, noted: list[tuple[str, Array]]) -> None:
        super().__init__()
        self._noted = noted

    def next(self, series: str, frame: Frame, rows: Array) -> Array:
        moments = np.empty(len(rows), _MOMENT)
        moments["time"], moments["process"] = frame.start[rows], frame.process[rows]
        moments["into_chunk"] = frame.into_chunk(rows)
        self._noted.append((series, moments))
        return super().next(series, frame, rows)


class _Replaying(Counters):
    def __init__(self, numbers: dict[str, Stretch]) -> None:
        super().__init__()
        self._numbers = numbers

    def next(self, series: str, frame: Frame, rows: Array) -> Array:
        own = super().next(series, frame, rows)
        if not len(own):
            return own
        whole = self._numbers[series][own[0] : own[-1] + 1] if series in self._numbers else own[:0]
        if len(whole) < len(own):
            raise UrtraceError("the trace changed while it was read: pack it, and read the pack")
        return whole


def _moments(size: int, part: Source) -> Iterator[tuple[str, Array]]:
    noted: list[tuple[str, Array]] = []
    part.counters = partial(_Noting, noted)
    for _ in batches(part, size=size):
        yield from noted
        noted.clear()


class _Series:
    """The moments of one part after another."""

    def __init__(self) -> None:
        self._spool, self._length = Spool(_MOMENT), 0
        self._first: dict[int, int] = {}
        self._samples: defaultdict[int, list[Array]] = defaultdict(list)

    def add(self, part: int, moments: Array) -> None:
        earlier = self._length - self._first.setdefault(part, self._length)
        self._samples[part].append(moments["time"][-earlier % SAMPLED :: SAMPLED].copy())
        self._spool.write(self._length, moments)
        self._length += len(moments)

    def numbers(self) -> dict[int, Stretch]:
        """For each part, the place of each of its moments among them all."""
        starts = list(self._first.values())
        stops, at = [*starts[1:], self._length], list(starts)
        samples = [np.concatenate(parts) for parts in self._samples.values()]
        step = max(1, MERGED // SAMPLED)
        numbers, given = Spool(np.int64), 0
        for bound in [*np.sort(np.concatenate(samples))[step::step], NEVER]:
            taken = []
            for start, stop, here, sample in zip(starts, stops, at, samples, strict=True):
                reach = min(stop, start + SAMPLED * int(np.searchsorted(sample, bound)))
                moments = self._spool.read(here, max(here, reach))
                taken.append(moments[: np.searchsorted(moments["time"], bound)])
            places = given + _places(np.concatenate(taken))
            given += len(places)
            for part, own in enumerate(np.split(places, np.cumsum(list(map(len, taken)))[:-1])):
                numbers.write(at[part], np.sort(own))  # forged times need not be in order
                at[part] += len(own)
        stretches = (Stretch(numbers, *ends) for ends in zip(starts, stops, strict=True))
        return dict(zip(self._first, stretches, strict=True))


def _places(moments: Array) -> Array:
    times = moments["time"].copy()
    order = np.argsort(times, kind="stable")
    same = np.diff(times[order]) == 0
    tied = np.flatnonzero(np.r_[same, False] | np.r_[False, same])[: len(order)]
    ties = moments.take(order[tied])
    order[tied] = order[tied][np.lexsort((ties["process"], ~ties["into_chunk"], ties["time"]))]
    places = np.empty_like(order)
    places[order] = np.arange(len(order))
    return places
