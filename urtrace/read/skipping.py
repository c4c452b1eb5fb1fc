"""Reads only the chunks that hold some calls. Those calls still have the whole trace's ids."""

import copy
import itertools
from collections.abc import Collection
from functools import partial

import numpy as np

from urtrace.read import chunks
from urtrace.read.arrays import Array, offsets_of
from urtrace.read.chunks import Chunk
from urtrace.read.counters import CALLS, Counters
from urtrace.read.frame import Frame
from urtrace.read.source import Source


def spanning(source: Source, start: int, end: int) -> list[Chunk]:
    """The chunks that can hold a call that starts from `start` up to, but without, `end`."""
    every = source.chunks.values()
    return [chunk for chunk in every if start - chunk.span <= source.start_of(chunk) < end]


def holding(source: Source, among: list[Chunk], functions: Collection[str]) -> list[Chunk]:
    """Those that hold calls of these functions or their parents, and any that overlap them."""
    named = [n for n, one in enumerate(source.catalog.signatures) if one.name in functions]
    wanted = {}
    for name, table in source.function_tables.items():
        wanted[name] = set(np.flatnonzero(np.isin(table, named)).tolist())
    needed = []
    for _, lane in itertools.groupby(sorted(among, key=lambda c: c.key)[::-1], lambda c: c.key[:2]):
        has_parent = False
        for chunk in lane:
            holds = chunks.holds(chunk)
            if has_parent or not wanted[chunk.process].isdisjoint(holds.functions):
                needed.append(chunk)
                has_parent = holds.nested
    # A call's id counts the calls of other threads that start before it.
    begins, ends = (np.sort(times) for times in _spans(source, needed))
    first, last = _spans(source, among)
    overlaps = np.searchsorted(begins, last, "right") > np.searchsorted(ends, first)
    return list(itertools.compress(among, overlaps))


def skipping(source: Source, read: list[Chunk]) -> Source:
    """For a pass over only these chunks. An id is right unless a skipped chunk spans its call."""
    kept = set(read)
    skipped = [chunk for chunk in source.chunks.values() if chunk not in kept]
    skipped.sort(key=source.start_of)
    counts = offsets_of(np.array([chunk.visible for chunk in skipped], np.int64))
    source = copy.copy(source)
    source.counters = partial(_Skipping, _spans(source, skipped)[0], counts)
    return source


class _Skipping(Counters):
    def __init__(self, times: Array, counts: Array) -> None:
        super().__init__()
        self._times, self._counts = times, counts

    def next(self, series: str, frame: Frame, rows: Array) -> Array:
        own = super().next(series, frame, rows)
        if series == CALLS:
            own += self._counts[np.searchsorted(self._times, frame.start[rows])]
        return own


def _spans(source: Source, some: list[Chunk]) -> tuple[Array, Array]:
    first = np.array([source.start_of(chunk) for chunk in some], np.int64)
    return first, first + np.array([chunk.span for chunk in some], np.int64)
