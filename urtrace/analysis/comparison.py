"""What changed between two runs: by function, kernel and memory, and where they part."""

import mmap
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from itertools import zip_longest
from typing import NamedTuple

from urtrace.analysis import roles
from urtrace.analysis.ahead import read_ahead
from urtrace.analysis.batch import LARGE_SIZE, batches
from urtrace.analysis.command_calls import Detail
from urtrace.analysis.commands import Commands
from urtrace.analysis.functions import TimeByFunction
from urtrace.analysis.handles import HARMLESS_LOSSES
from urtrace.analysis.kernel_times import TimeByKernel
from urtrace.analysis.memory import Memory
from urtrace.analysis.parting import Comparer, Parting, Sequences, Thread
from urtrace.analysis.scan import scans
from urtrace.analysis.tracking import Tracking
from urtrace.errors import UrtraceError
from urtrace.read import losses
from urtrace.read.arrays import Array
from urtrace.read.source import Source

# Growth counts against a threshold only if it is also this much, and this share of its table.
LEAST_GROWTH = {"time": 1_000_000, "count": 10, "memory": 1}
LEAST_SHARE = 0.02
MEASURES = {"self_ns": "time", "total_ns": "time", "peak_bytes": "memory"}  # the rest are counts
_TRACKING = Tracking(
    ("kernel",), ("queue", "device", "context", *roles.MEMORY_HANDLES), beneath=False
)
_PAUSED = losses.COUNTERS[0]
_POLLS = "|".join(map(roles.pattern_of, ("asks_if_done", "may_ask_if_done")))


class Change(NamedTuple):
    table: str  # "function", "kernel" or "memory"
    name: str
    metric: str
    old: int
    new: int

    @property
    def measure(self) -> str:
        return MEASURES.get(self.metric, "count")

    @property
    def growth(self) -> float | None:
        """As a share of the old value. None for what is new."""
        return self.new / self.old - 1 if self.old else None if self.new else 0.0


Figures = Counter[tuple[str, str, str]]  # by table, name and metric


class Run(NamedTuple):
    source: Source
    figures: Figures
    losses: dict[str, int]

    @property
    def untimed(self) -> set[tuple[str, str, str]]:
        times = {(table, name, "total_ns") for table, name, _ in self.figures if table == "kernel"}
        return times - self.figures.keys()


class _Step(NamedTuple):
    calls: dict[Thread, Array]
    totals: tuple[Figures, dict[str, int]] | None  # in the last step


class Comparison(NamedTuple):
    parting: Parting | None
    runs: tuple[Run, Run]

    @property
    def changes(self) -> list[Change]:
        """Also those of 0, but not the time of a kernel that one run launched and never timed."""
        before, after = (run.figures for run in self.runs)
        untimed = {key for run in self.runs for key in run.untimed}
        keys = (key for key in {**before, **after} if key not in untimed)
        return [Change(*key, before[key], after[key]) for key in keys]


Reader = Callable[[Iterator[_Step]], Iterator[_Step]]


def compare(
    old: Source, new: Source, batch_size: int = LARGE_SIZE, reader: Reader = read_ahead
) -> Comparison:
    comparer, settled = Comparer(), mmap.mmap(-1, 1)  # a flag that a forked reader sees too
    sides = [reader(_steps(source, batch_size, settled)) for source in (old, new)]
    last = [_Step({}, None)] * 2
    for steps in zip_longest(*sides):
        last = [step or before._replace(calls={}) for step, before in zip(steps, last, strict=True)]
        if not comparer.settled:
            comparer.add([step.calls for step in last], [bool(step.totals) for step in last])
            settled[0] = comparer.settled
    before, after = (step.totals for step in last if step.totals)
    return Comparison(comparer.first, (Run(old, *before), Run(new, *after)))


def _steps(source: Source, batch_size: int, settled: mmap.mmap) -> Iterator[_Step]:
    functions, kernels, memory = TimeByFunction(), TimeByKernel(), Memory()
    commands, sequences = Commands(Detail.KERNELS), Sequences()
    for scan in scans(batches(source, size=batch_size, tracking=_TRACKING)):
        functions.add(batch := scan.batch)
        if len(final := commands.add(batch)):
            kernels.add(final)
        memory.count(scan)
        totals = (_figures(functions, kernels, memory), batch.losses) if batch.last else None
        yield _Step({} if settled[0] else sequences.of(scan), totals)


def _figures(functions: TimeByFunction, kernels: TimeByKernel, memory: Memory) -> Figures:
    figures = Figures()
    for function in functions.rows():
        name = f"{function.function} (adapter)" if "adapter" in function.api else function.function
        figures["function", name, "calls"] += function.calls
        figures["function", name, "self_ns"] += function.self_ns
    for kernel in kernels.rows():
        figures["kernel", kernel.name, "launches"] += kernel.launches
        if kernel.timed:
            figures["kernel", kernel.name, "total_ns"] += kernel.total_ns
    for peak in memory.peaks():  # devices are numbered as they appear, so may not match
        figures["memory", peak.kind, "allocations"] += peak.allocations
        figures["memory", peak.kind, "peak_bytes"] += peak.peak_bytes
    return figures


def gate(comparison: Comparison, limit: float, measures: Collection[str]) -> list[Change]:
    """A run that lost its calls would pass any limit, so it is refused."""
    for run in comparison.runs:
        lost = sorted(run.losses.keys() - HARMLESS_LOSSES - {_PAUSED})
        if lost or not run.figures:
            cause = f"it is incomplete ({', '.join(lost)})" if lost else "it has no calls"
            raise UrtraceError(f"--fail-over cannot judge {str(run.source.path)!r}: {cause}")
    return list(regressions(comparison.changes, limit, measures))


def regressions(changes: list[Change], limit: float, measures: Collection[str]) -> Iterator[Change]:
    """What grew by more than a share of its old value, be it one row or a table's total."""
    steady = [c for c in changes if c.measure != "count" or not roles.matches(_POLLS, c.name)]
    totals: dict[tuple[str, str], Change] = {}
    for table, _, metric, old, new in steady:
        total = totals.get((table, metric), Change(table, "(all)", metric, 0, 0))
        totals[table, metric] = total._replace(old=total.old + old, new=total.new + new)
    for change in [*steady, *totals.values()]:
        floor = max(
            LEAST_GROWTH[change.measure], LEAST_SHARE * totals[change.table, change.metric].old
        )
        grown = change.new - change.old
        if change.measure in measures and grown > limit * change.old and grown >= floor:
            yield change
