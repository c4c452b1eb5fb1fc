"""What the figures are drawn from: a trace, read into a form that answers in bounded time.

It is read in stages, the quickest first, and can be asked at any moment by other threads.
"""

import os
import time
from collections.abc import Callable
from typing import Protocol

import pyarrow as pa

from urtrace.analysis.ahead import read_ahead
from urtrace.analysis.batch import LARGE_SIZE, Batch, batches
from urtrace.analysis.commands import Commands
from urtrace.analysis.findings import Cases, Checker, Report, check, report_of
from urtrace.analysis.functions import TimeByFunction
from urtrace.analysis.ranks import RankLoad, Ranks
from urtrace.analysis.scan import Scan, scans
from urtrace.analysis.whole_numbers import numbered_parts
from urtrace.dashboards.index.calls import Calls, Ranges
from urtrace.dashboards.index.device import Device
from urtrace.dashboards.index.memory import Memory
from urtrace.dashboards.index.merging import Merger
from urtrace.dashboards.index.objects import Objects
from urtrace.export.log import origin_of
from urtrace.read.source import Source

CALLS, OBJECTS, FINDINGS, FOLLOWING, DONE = "calls", "objects", "findings", "following", "done"


class _Summed(Protocol):
    def publish(self) -> None: ...


class Index:
    def __init__(self, trace: str | os.PathLike[str] | Source) -> None:
        self.source = trace if isinstance(trace, Source) else Source(trace)
        self.calls, self.ranges = Calls(), Ranges()
        self.device, self.memory, self.objects = Device(), Memory(), Objects()
        self.losses: dict[str, int] = {}
        self.ranks: list[RankLoad] = []
        self.report: Report | None = None
        self.stage = CALLS
        self._expected = sum(chunk.visible for chunk in self.source.chunks.values())
        self._last = max(
            (self.source.start_of(c) + c.span for c in self.source.chunks.values()), default=0
        )
        self._due, self._scanned = 0.0, 0

    @property
    def origin(self) -> int:
        return origin_of(self.source.processes) or min(
            map(self.source.start_of, list(self.source.chunks.values())), default=0
        )

    @property
    def end(self) -> int:
        ends = (part.spans.end for part in (self.calls, self.ranges, self.device))
        now = (
            time.time_ns() if self.stage == FOLLOWING and self.calls.running and self.growing else 0
        )
        return max(self.origin + 1, self._last, now, *ends)

    @property
    def growing(self) -> bool:
        return any(process.running for process in self.source.processes)

    @property
    def progress(self) -> float:
        """The share of this stage that is done."""
        done = len(self.calls.spans) if self.stage == CALLS else self._scanned
        return min(1.0, done / max(1, self._expected))

    def build(self, findings: bool = True, give_way: Callable[[], object] = bool) -> "Index":
        """Reads the trace as it was when opened. `give_way` may block between batches of calls."""
        ranks = Ranks(self.source.processes)
        for batch in read_ahead(batches(self.source, handles=False)):
            ranks.add(batch)
            self._add_calls(batch)
            self._publish(batch.last, self.calls)
            if not batch.last:
                give_way()
        self._enter(OBJECTS)
        # By parts, so that the live handles of a whole job are never in memory together.
        parts = numbered_parts(self.source, None, LARGE_SIZE)
        merger = Merger(waits=len(parts) > 1)
        cases = (self._add_part(part, merger, findings) for part in parts)
        report = report_of(filter(None, cases))
        merger.finish()
        self._publish(True, self.device, self.memory)
        self.ranks, self.report = ranks.rows(self.device.utilisation), report if findings else None
        self._enter(DONE)
        return self

    def follow(self, forever: bool = False) -> None:
        """Reads a trace that is being written, until its processes have ended."""
        self._enter(FOLLOWING)
        commands, merger = Commands(), Merger(waits=False)
        for scan in scans(batches(self.source, follow=True, until=bool if forever else None)):
            self.source, batch = scan.frame.source, scan.batch  # a followed trace has its own
            self._add_objects(scan, commands.add(batch), merger)
            self._add_calls(batch)
            caught_up = batch.frame.horizon >= self._last  # and the next batch may never come
            self._publish(batch.last or caught_up, self.calls, self.device, self.memory)
            del scan, batch
        self._sum_again()
        self._enter(FINDINGS)
        self.report = check(self.source)
        self._enter(DONE)

    def _add_calls(self, batch: Batch) -> None:
        self.calls.add(batch, self.stage == FOLLOWING)
        self.ranges.add(batch)
        self.losses = batch.losses

    def _add_part(self, part: Source, merger: Merger, findings: bool) -> Cases | None:
        commands, checker = Commands(), Checker()
        for scan in scans(batches(part, size=LARGE_SIZE)):
            final = commands.add(scan.batch)
            self._add_objects(scan, final, merger)
            if findings:
                checker.add(scan, final)
            self._publish(False, self.device, self.memory)
            del scan  # with every live handle, before the next is read
        self.objects.end_part()
        self.memory.end_part()
        return checker.cases() if findings else None

    def _add_objects(self, scan: Scan, commands: pa.Table, merger: Merger) -> None:
        self.objects.add(scan, merger)
        self.device.add(commands, scan.frame.source, merger)
        self.memory.add(scan, merger)
        self._scanned += scan.batch.count

    def _sum_again(self) -> None:
        """Following saw calls before they had returned, and processes only as they began."""
        functions, ranks = TimeByFunction(), Ranks(self.source.processes)
        for batch in batches(self.source, handles=False):
            functions.add(batch)
            ranks.add(batch)
        self.calls.functions, self.ranks = functions.rows(), ranks.rows(self.device.utilisation)

    def _publish(self, now: bool, *sums: _Summed) -> None:
        """Unless it must be `now`, summing up takes at most a tenth of the time."""
        began = time.monotonic()
        if now or began >= self._due:
            for summed in sums:
                summed.publish()
            self._due = began + 10 * (time.monotonic() - began)

    def _enter(self, stage: str) -> None:
        self.stage, self._due = stage, 0.0
