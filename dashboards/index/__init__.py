"""What the figures are drawn from: a trace, read into a form that answers in bounded time.

It is read in stages, the quickest first, and can be asked at any moment by other threads.
"""

import os
import time
from collections.abc import Callable, Iterator
from typing import Protocol

from urtrace.analysis.ahead import read_ahead
from urtrace.analysis.batch import Batch, batches
from urtrace.analysis.findings import Report, check
from urtrace.analysis.functions import TimeByFunction
from urtrace.analysis.ranks import RankLoad, Ranks
from urtrace.analysis.scan import scans
from urtrace.dashboards.index.calls import Calls, Ranges
from urtrace.dashboards.index.device import Device
from urtrace.dashboards.index.memory import Memory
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
        self._due = 0.0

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
        done = self.calls.spans if self.stage == CALLS else self.objects.site_of_call
        return min(1.0, len(done) / max(1, self._expected))

    def build(self, findings: bool = True, give_way: Callable[[], object] = bool) -> "Index":
        """Reads the trace as it was when opened. `give_way` may block between batches of calls."""
        ranks = Ranks(self.source.processes)
        for batch in read_ahead(batches(self.source, handles=False)):
            ranks.add(batch)
            self._add_calls(batch)
            self._publish(batch, self.calls)
            if not batch.last:
                give_way()
        self._enter(OBJECTS)
        for batch in self._add_objects(batches(self.source)):
            self._publish(batch, self.device, self.memory, self.objects)
            del batch  # with every live handle, before the next is read
        self.ranks = ranks.rows(self.device.utilisation)
        if findings:
            self._check()
        self._enter(DONE)
        return self

    def follow(self, forever: bool = False) -> None:
        """Reads a trace that is being written, until its processes have ended."""
        self._enter(FOLLOWING)
        growing = batches(self.source, follow=True, until=bool if forever else None)
        for batch in self._add_objects(growing):
            self._add_calls(batch)
            self._publish(batch, self.calls, self.device, self.memory, self.objects)
        self._sum_again()
        self._check()
        self._enter(DONE)

    def _add_calls(self, batch: Batch) -> None:
        self.calls.add(batch, self.stage == FOLLOWING)
        self.ranges.add(batch)

    def _add_objects(self, read: Iterator[Batch]) -> Iterator[Batch]:
        for scan in scans(read):
            self.source = scan.frame.source  # a followed trace has one of its own
            self.objects.add(scan)
            self.device.add(scan.batch)
            self.memory.add(scan)
            yield scan.batch
            del scan

    def _sum_again(self) -> None:
        """Following saw calls before they had returned, and processes only as they began."""
        functions, ranks = TimeByFunction(), Ranks(self.source.processes)
        for batch in batches(self.source, handles=False):
            functions.add(batch)
            ranks.add(batch)
        self.calls.functions, self.ranks = functions.rows(), ranks.rows(self.device.utilisation)

    def _check(self) -> None:
        self._enter(FINDINGS)
        self.report = check(self.source)

    def _publish(self, batch: Batch, *parts: _Summed) -> None:
        """Summing up takes at most a tenth of the time, unless the next batch may never come."""
        began = time.monotonic()
        caught_up = self.stage == FOLLOWING and batch.frame.horizon >= self._last
        if batch.last or caught_up or began >= self._due:
            for part in parts:
                part.publish()
            self.losses = batch.losses
            self._due = began + 10 * (time.monotonic() - began)

    def _enter(self, stage: str) -> None:
        self.stage, self._due = stage, 0.0
