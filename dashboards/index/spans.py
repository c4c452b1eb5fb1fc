"""Spans of time on rows, of which any window is drawn by reading a bounded amount.

Each full page is also kept merged into a few numbers of steps. A window takes the coarsest whose
step is within a pixel, so only the few pages that cover many pixels are read span by span.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from urtrace.dashboards.index.blocks import NO_BLOCKS, Blocks, coarsen, distinct, join
from urtrace.dashboards.index.store import BLOCK, PAGE, Store
from urtrace.read.arrays import Array

RUNNING = 1 << 61  # the duration of what has not ended
STEPS = (512, 32, 2)


class Row(NamedTuple):
    process: int
    lane: int | str  # a thread's id, or a queue's name
    level: int = 0


class Kind(NamedTuple):
    """What spans have in common. It is stored once."""

    row: Row
    name: str
    api: str  # or a command's kind
    result: str = ""  # or a command's direction
    failed: bool = False


class _Page(NamedTuple):
    first: int
    last_start: int
    last_end: int
    levels: list[tuple[int, slice]]  # the step, and where the blocks are; finest first
    totals: Array  # kinds, and the count and time of each


class Spans:
    def __init__(self, *searched: str, **more: DTypeLike) -> None:
        self.store = Store(*searched, start="i8", duration="i8", kind="u4", **more)
        self.rows: dict[Row, int] = {}
        self.apis: dict[Row, tuple[str, ...]] = {}
        self.kinds: list[Kind] = []
        self.row_of_kind: Array = np.empty(0, np.int64)
        self.end = 0  # the last time that anything began or ended
        self._codes: dict[Kind, int] = {}
        self._shared: dict[object, object] = {}
        self._failed: Array = np.empty(0, np.int64)
        self._merged = Store(blocks=("i8", len(Blocks._fields)))
        self._pages: list[_Page] = []
        self._activity: tuple[object, Array] = None, np.empty(0)

    def __len__(self) -> int:
        return len(self.store)

    def codes(self, keys: Array, kinds_at: Callable[[Array], list[Kind]]) -> Array:
        """Spans with one key are of one kind, so only one of them is asked about."""
        group, examples = distinct(keys)
        kinds = kinds_at(examples)
        if new := [self._learn(kind) for kind in kinds if kind not in self._codes]:
            self.row_of_kind = np.append(self.row_of_kind, [self.rows[kind.row] for kind in new])
            self._failed = np.append(self._failed, [kind.failed for kind in new])
            self.kinds = self.kinds + new
        return np.array([self._codes[kind] for kind in kinds], np.uint32)[group]

    def _learn(self, found: Kind) -> Kind:
        """A job has some hundreds of kinds for each rank, so they share their rows and texts."""
        kind = Kind._make(self._shared.setdefault(part, part) for part in found)
        self._codes[kind] = len(self._codes)
        self.rows.setdefault(kind.row, len(self.rows))
        if kind.api not in (apis := self.apis.get(kind.row, ())):
            self.apis[kind.row] = *apis, kind.api
        return kind

    def append(self, start: Array, duration: Array, kind: Array, **more: Array) -> None:
        self._reach(start, duration)
        self.store.append(start=start, duration=duration, kind=kind, **more)
        for page in range(len(self._pages), len(self) // PAGE):
            self._pages.append(self._summarise(page))

    def finish(self, positions: Array, duration: Array, kind: Array) -> None:
        """Ends spans that were running."""
        self._reach(self.store.take("start", positions), duration)
        self.store.put("duration", positions, duration)
        self.store.put("kind", positions, kind)
        for page in np.unique(positions[positions < len(self._pages) * PAGE] // PAGE).tolist():
            self._pages[page] = self._summarise(page)

    def window(self, start: int, end: int, step: int, shown: Array) -> Blocks:
        """`shown` is a mask over the kinds."""
        if not shown.any():
            return NO_BLOCKS
        parts: list[Blocks] = []
        for rows, page in self._overlapping(start, end):
            for level, where in reversed(page.levels if page else []):
                # From a page that is all before the window, only long spans reach into it.
                if level <= step or (page and page.last_start + len(STEPS) * level < start):
                    blocks = Blocks._make(self._merged.read("blocks", where).T)
                    break
            else:
                blocks = self._singly(rows)
            inside = (blocks.end >= start) & (blocks.start <= end) & (blocks.kind < len(shown))
            parts.append(blocks.take(np.flatnonzero(inside & shown.take(blocks.kind, mode="clip"))))
            if sum(len(part.start) for part in parts[-2:]) > PAGE or len(parts) > 256:
                parts = [coarsen(join(parts), self.row_of_kind, start, step)]
        return coarsen(join(parts), self.row_of_kind, start, step)

    def totals(self, start: int, end: int) -> dict[Kind, tuple[int, int]]:
        """How many spans of each kind overlap an interval, and their time inside it."""
        parts = [np.empty((3, 0), np.int64)]
        for rows, page in self._overlapping(start, end):
            if page and start <= page.first and page.last_end <= end:
                parts.append(page.totals)
            else:
                parts.append(_totals(self._singly(rows), start, end))
        kinds, counts, times = np.concatenate(parts, axis=1)
        counts, times = np.bincount(kinds, counts), np.bincount(kinds, times)
        return {self.kinds[k]: (int(counts[k]), int(times[k])) for k in np.flatnonzero(counts)}

    def activity(self, start: int, end: int, bins: int) -> Array:
        """For each bin, from 0 to 1, how many spans there are, on a logarithmic scale."""
        key = start, end, bins, len(self)
        if self._activity[0] != key:
            blocks = self.window(
                start, end, (end - start) // bins + 1, np.ones(len(self.kinds), bool)
            )
            counts = np.log1p(
                np.histogram(blocks.start - start, bins, (0, end - start), weights=blocks.spans)[0]
            )
            self._activity = key, counts / max(1, counts.max())
        return self._activity[1]

    def having(self, wanted: Callable[[Kind], object], most: int) -> tuple[Array, int]:
        """At most `most` evenly spaced positions of these kinds, and how many there are in all."""
        blocks, found, stride, total = self.store.blocks(), np.empty(0, np.int64), 1, 0
        chosen = np.array([bool(wanted(kind)) for kind in self.kinds], bool)
        for rows in blocks:
            new = np.flatnonzero(chosen.take(self.store.read("kind", rows))) + rows.start
            found, total = np.append(found, new[-total % stride :: stride]), total + len(new)
            while len(found) > most:
                found, stride = found[::2], stride * 2
        return found, total

    def _overlapping(self, start: int, end: int) -> Iterator[tuple[slice, _Page | None]]:
        pages = list(self._pages)
        for number, page in enumerate(pages):
            if page.first <= end and page.last_end >= start:
                yield slice(number * PAGE, (number + 1) * PAGE), page
        # Pages that are being merged just now are left for the next look.
        yield slice(len(pages) * PAGE, min(len(self), len(pages) * PAGE + BLOCK)), None

    def _singly(self, rows: slice) -> Blocks:
        start, duration, kind = (self.store.read(c, rows) for c in ("start", "duration", "kind"))
        kind, ones = kind.astype(np.int64), np.ones(len(start), np.int64)
        where = np.arange(rows.start, rows.start + len(start))
        return Blocks(
            start, start + duration, ones, duration, self._failed[kind], duration, kind, where
        )

    def _summarise(self, page: int) -> _Page:
        blocks = self._singly(slice(page * PAGE, (page + 1) * PAGE))
        first, last_start = int(blocks.start.min()), int(blocks.start.max())
        last_end, levels = int(blocks.end.max()), []
        totals = _totals(blocks, first, last_end)
        for steps in STEPS:
            step = (last_start - first) // steps + 1
            blocks, before = coarsen(blocks, self.row_of_kind, first, step), len(self._merged)
            self._merged.append(blocks=np.stack(blocks, axis=1))
            levels.append((step, slice(before, len(self._merged))))
        return _Page(first, last_start, last_end, levels, totals)

    def _reach(self, start: Array, duration: Array) -> None:
        ends = np.where(duration == RUNNING, start, start + duration)
        self.end = max(self.end, int(ends.max(initial=0)))


def _totals(spans: Blocks, start: int, end: int) -> Array:
    time = np.minimum(spans.end, end) - np.maximum(spans.start, start)
    kind = spans.kind
    if not (inside := time >= 0).all():
        kind, time = kind[inside], time[inside]
    counts = np.bincount(kind)
    kinds = np.flatnonzero(counts)
    return np.array([kinds, counts[kinds], np.bincount(kind, time)[kinds]], np.int64)
