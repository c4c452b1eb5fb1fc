"""Sends a trace, finished or growing: its spans, metrics and findings, in one pass."""

import time
from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import repeat
from typing import NamedTuple

import numpy as np

from urtrace.analysis.batch import Batch, batches
from urtrace.analysis.finding import Finding
from urtrace.analysis.findings import Checker
from urtrace.analysis.scan import Scan, scans
from urtrace.endpoints import LOGS, METRICS, TRACES, Settings
from urtrace.errors import UrtraceError
from urtrace.export.otlp import model
from urtrace.export.otlp.ids import Kind, key_of
from urtrace.export.otlp.ledger import Ledger
from urtrace.export.otlp.logs import finding_number, log_record
from urtrace.export.otlp.metrics import Metrics
from urtrace.export.otlp.outlet import Outlet
from urtrace.export.otlp.protobuf import encode_messages
from urtrace.export.otlp.sender import Patience
from urtrace.export.otlp.spans import Mapper, last_seen
from urtrace.export.otlp.stencils import Stencils
from urtrace.read.process import Process
from urtrace.read.source import Source

# A call is sent after the second look that sees it, and so in its final order among its peers.
LOOK_SECONDS = 0.4
# Calls at a time. More would be faster, and take more than 500 MB.
SPANS_BATCH, ANALYSED_BATCH = 180_000, 150_000


class Options(NamedTuple):
    mapping: model.Mapping
    patience: Patience
    interval: float  # seconds between points of the metrics
    from_start: bool = False


class _Latest(NamedTuple):
    """What is still needed of a batch, which must leave memory before the next is read."""

    source: Source
    processes: list[Process]
    last: bool


def batch_size(signals: Collection[str]) -> int:
    return ANALYSED_BATCH if set(signals) - {TRACES} else SPANS_BATCH


class Pass:
    """Gives its outlets what each batch has for them."""

    def __init__(self, source: Source, options: Options) -> None:
        self.source, self._options = source, options
        self.mapper = Mapper(options.mapping)
        self.outlets: dict[str, Outlet] = {}
        self._latest: _Latest | None = None
        self.losses: dict[str, int] = {}
        self._metrics, self.checker = Metrics(), Checker()
        self._stencils = Stencils(options.mapping)
        self._due = 0
        self._stamps: dict[int, int] = {}  # of each process's latest points
        self._changed: set[int] = set()
        self._logged: set[tuple[int, int]] = set()

    def read(self, until: Callable[[], bool] | None = None) -> Iterator[int]:
        """Yields how many calls each batch had."""

        def is_over() -> bool:  # asked whenever the export has caught up with the program
            assert until
            self._report(time.time_ns())
            return until()

        size = batch_size(self.outlets)
        read = batches(
            self.source, size=size, follow=bool(until), until=is_over, period=LOOK_SECONDS
        )
        if self.outlets.keys() - {TRACES}:
            return map(lambda scan: self._send(scan.batch, scan, bool(until)), scans(read))  # noqa: C417
        return map(self._send, read, repeat(None), repeat(bool(until)))

    def _send(self, batch: Batch, scan: Scan | None, follows: bool) -> int:
        self._latest = _Latest(batch.frame.source, batch.processes, batch.last)
        self.losses, mapped = batch.losses, self.mapper.advance(batch)
        if scan and METRICS in self.outlets:
            self._metrics.add(mapped, scan)
            self._changed.update(np.flatnonzero(np.bincount(batch.frame.process)).tolist())
        if scan and LOGS in self.outlets:
            self.checker.add(scan, mapped.device.table)
        is_resuming = False
        if spans := self.outlets.get(TRACES):
            earlier = spans.earlier
            spans.add_spans(mapped, self._stencils)
            if follows or batch.last or not spans.sender.reached:
                spans.sender.flush()
            self._give_up_if_unreachable(spans, follows)
            is_resuming = spans.earlier > earlier
        # While it passes over what was sent before, the receiver has later points already.
        if batch.last or not is_resuming:
            self._report(batch.frame.horizon)
        return int(np.count_nonzero(~batch.frame.hidden[batch.frame.again :]))

    def _give_up_if_unreachable(self, spans: Outlet, follows: bool) -> None:
        if not spans.sender.stopped or spans.sender.delivery.unserved:
            return
        if not spans.sender.reached and not follows:
            reason = spans.sender.delivery.reasons[-1]
            raise UrtraceError(
                f"cannot reach {spans.settings.label}, so nothing was sent: {reason}"
            )
        for outlet in self.outlets.values():
            if outlet.settings.address == spans.settings.address and spans.sender.delivery.unsent:
                outlet.sender.stopped = True

    def _report(self, now: int) -> None:
        latest = self._latest
        for signal in self.outlets.keys() - {TRACES}:
            self.outlets[signal].sender.offer()
        if not latest or (now < self._due and not latest.last):
            return
        self._due = now + int(self._options.interval * 1e9)
        # Spans must not wait for a receiver of the other signals. Later points cover skipped ones.
        if (outlet := self.outlets.get(METRICS)) and (latest.last or not outlet.sender.behind):
            times = np.minimum(last_seen(latest.source), now).tolist()
            self._add_metrics(outlet, latest.processes, times)
        if outlet := self.outlets.get(LOGS):
            self._report_findings(outlet)

    def _report_findings(self, outlet: Outlet) -> None:
        assert self._latest
        _, processes, last = self._latest
        found = self.checker.report().findings if last else self.checker.errors_so_far()
        self._add_logs(outlet, processes, found)

    def _add_metrics(self, outlet: Outlet, processes: list[Process], times: list[int]) -> None:
        for number, process in enumerate(processes):
            if number in self._changed or process.running or (number == 0 and self.losses):
                # Receivers keep one point a millisecond.
                stamp = max(times[number], process.start_ns, self._stamps.get(number, 0) + 10**6)
                self._stamps[number] = stamp
                if found := list(self._metrics.collect(number, max(process.start_ns, 0), stamp)):
                    metrics, points = zip(*found, strict=True)
                    outlet.add(processes, number, encode_messages(metrics), np.array(points))
        self._changed.clear()
        outlet.sender.offer()

    def _add_logs(self, outlet: Outlet, processes: list[Process], findings: list[Finding]) -> None:
        for finding in findings:
            process, number = finding.process, finding_number(finding)
            keys = key_of(Kind.FINDING, np.array([number]))
            if (process, number) not in self._logged and outlet.are_new(process, keys)[0]:
                span = self.mapper.ids.roots(np.array([process]), np.array([0]))[:, 0]
                sources = self._options.mapping.with_sources
                record = log_record(finding, span, time.time_ns(), sources=sources)
                outlet.add(processes, process, encode_messages([record]), keys)
            self._logged.add((process, number))
        outlet.sender.offer()


class Export(Pass):
    def __init__(self, source: Source, endpoints: Mapping[str, Settings], options: Options) -> None:
        super().__init__(source, options)
        name = f"{next(iter(endpoints.values())).label} {options.mapping.spans_per_trace}"
        self.ledger = Ledger(source.path, name, from_start=options.from_start)
        self.outlets = {
            signal: Outlet(settings, options.patience, self.mapper.ids, self.ledger)
            for signal, settings in endpoints.items()
        }
        self.finished = False  # with nothing left that a later export could send

    def run(self, advance: Callable[[int], None], until: Callable[[], bool] | None = None) -> None:
        """With `until`, it follows the trace until that is true. `advance` is told of the calls."""
        try:
            self._export(advance, until)
            for signal in sorted(self.outlets, key=lambda signal: signal != TRACES):
                self.outlets[signal].sender.flush()
            self.finished = all(
                not outlet.sender.stopped or outlet.sender.delivery.unserved
                for outlet in self.outlets.values()
            )
        finally:
            for outlet in self.outlets.values():
                outlet.sender.close()
            self.ledger.close(finished=self.finished)

    def _export(self, advance: Callable[[int], None], until: Callable[[], bool] | None) -> None:
        for calls in self.read(until):
            advance(calls)
