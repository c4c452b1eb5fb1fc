"""Compares two runs a part at a time. Both are cut at the same process numbers."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from urtrace.analysis.ahead import read_ahead
from urtrace.analysis.batch import batches
from urtrace.analysis.comparison import Comparison, Figures, Reader, Run, compare
from urtrace.analysis.parting import Parting, priority
from urtrace.analysis.parts import Scheduler, cut, each, parts_of
from urtrace.read import losses
from urtrace.read.arrays import Array
from urtrace.read.numbering import Located, located, whole_ids
from urtrace.read.source import Source


class _Compared(NamedTuple):
    figures: list[Figures]
    losses: list[dict[str, int]]
    parting: Parting | None
    calls: list[Array | None]  # where its two calls are


class _Summed:
    """A run whose parts were read apart."""

    def __init__(self, source: Source, parts: list[Source]) -> None:
        self.source, self.losses = source, dict[str, int]()
        self._parts, self._figures = parts, Figures()
        self._damaged: set[str] = set()

    @property
    def run(self) -> Run:
        return Run(self.source, self._figures, self.losses)

    def take_in(self, part: int, figures: Figures, lost: dict[str, int]) -> None:
        self._figures.update(figures)
        self.losses = dict(Counter(self.losses) + Counter(lost))
        if losses.SHIFT_IDS & lost.keys():
            self._damaged.update(self._parts[part].process_numbers)

    def whole_id(self, call: Array | None) -> int | None:
        if call is None:
            return None
        return int(whole_ids(self.source, self._parts, Located(*call), self._damaged)[0])


def compare_by_parts(
    old: Source, new: Source, scheduler: Scheduler = None, reader: Reader = read_ahead
) -> Comparison:
    larger = max(old, new, key=lambda source: len(source.processes))
    sizes = [len(part.processes) for part in parts_of(larger)]
    if len(sizes) == 1 and scheduler is None:
        return compare(old, new, reader=reader)
    parts = cut(old, sizes), cut(new, sizes)
    runs = _Summed(old, parts[0]), _Summed(new, parts[1])
    partings = []
    for number, found in enumerate(each(_compare, zip(*parts, strict=True), scheduler)):
        for run, figures, lost in zip(runs, found.figures, found.losses, strict=True):
            run.take_in(number, figures, lost)
        partings += [(found.parting, found.calls)] if found.parting else []
    parting, calls = min(partings, key=lambda pair: priority(pair[0]), default=(None, []))
    if parting:
        parting = parting._replace(old=runs[0].whole_id(calls[0]), new=runs[1].whole_id(calls[1]))
    return Comparison(parting, (runs[0].run, runs[1].run))


def _compare(parts: tuple[Source, Source]) -> _Compared:
    parting, runs = compare(*parts)
    calls: list[Array | None] = []
    if parting:
        calls = [_find(parts[0], parting.old), _find(parts[1], parting.new)]
        parting = parting._replace(process=parting.process + parts[0].first_process)
    return _Compared([run.figures for run in runs], [run.losses for run in runs], parting, calls)


def _find(part: Source, call: int | None) -> Array | None:
    for batch in batches(part, handles=False) if call is not None else ():
        if len(rows := np.flatnonzero(batch.frame.id == call)):
            return located(batch.frame, rows)
    return None
