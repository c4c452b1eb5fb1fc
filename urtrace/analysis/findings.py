"""Runs every rule over a trace, in one pass."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from urtrace.analysis.ahead import read_ahead
from urtrace.analysis.batch import SIZE, batches
from urtrace.analysis.commands import Commands
from urtrace.analysis.finding import ERROR, Finding
from urtrace.analysis.kernel_times import TimeByKernel
from urtrace.analysis.rules import (
    churn,
    failures,
    idle,
    leaks,
    never_completed,
    polling,
    rebuilds,
    released,
    stale_arguments,
    tiny_kernels,
    transfers,
    waits,
)
from urtrace.analysis.scan import Scan, scans
from urtrace.read.source import Source


class Rule(Protocol):
    def add(self, scan: Scan) -> None: ...

    def findings(self) -> Iterator[Finding]: ...


class Report(NamedTuple):
    findings: list[Finding]  # errors in order of time, then warnings by cost
    unchecked: list[str]  # what the trace cannot show, and why

    @property
    def has_errors(self) -> bool:
        return any(finding.severity == ERROR for finding in self.findings)


class Checker:
    """Takes a trace a batch at a time, in order, with the commands that each made final."""

    def __init__(self) -> None:
        self._kernels, self._devices = TimeByKernel(), idle.IdleDevices()
        self._last: Scan | None = None
        self._misuse: list[Rule] = [
            released.UseOfReleased(),
            stale_arguments.StaleArguments(),
            transfers.Transfers(),
            failures.Failures(),  # after the rules that explain some failures
        ]
        self._others: list[Rule] = [
            leaks.Leaks(),
            never_completed.NeverCompleted(),
            waits.FrequentWaits(),
            tiny_kernels.TinyKernels(self._kernels),
            churn.Churn(),
            rebuilds.Rebuilds(),
            polling.Polling(),
        ]

    def add(self, scan: Scan, commands: pa.Table) -> None:
        self._last = scan
        self._kernels.add(commands)
        self._devices.add(scan, commands)
        for rule in self._misuse + self._others:
            rule.add(scan)

    def errors_so_far(self) -> list[Finding]:
        """Those that later calls cannot undo, though they can add cases."""
        return [f for rule in self._misuse for f in rule.findings() if f.severity == ERROR]

    def report(self) -> Report:
        assert self._last, "a trace has at least one batch"
        found = [finding for rule in self._misuse + self._others for finding in rule.findings()]
        found += self._devices.findings()
        untimed = bool(self._kernels.rows()) and not self._devices.utilisation.rows()
        return Report(sorted(found, key=_urgency), list(_unchecked(self._last, untimed)))


def check(source: Source, batch_size: int = SIZE) -> Report:
    commands, checker = Commands(lists=False), Checker()
    for scan in scans(read_ahead(batches(source, size=batch_size))):
        checker.add(scan, commands.add(scan.batch))
    return checker.report()


def _urgency(finding: Finding) -> tuple[bool, int, int]:
    is_warning = finding.severity != ERROR
    return is_warning, -(finding.cost_ns or 0) * is_warning, finding.time_ns


def _unchecked(last: Scan, untimed: bool) -> Iterator[str]:
    if not last.batch.processes:
        yield "Nothing was checked: no calls were recorded."
    for doubt in dict.fromkeys(filter(None, last.doubts)):
        yield f"Leaks, releases, bounds, events and idle gaps were not checked: {doubt}."
    if len(unfinished := np.flatnonzero(last.sure & ~last.ended)):
        pids = [str(last.batch.processes[number].pid) for number in unfinished[:5]]
        shown = ", ".join(pids) + ", ..." * (len(unfinished) > len(pids))
        yield f"Leaks were not checked where the trace does not reach a normal exit: pid {shown}."
    if untimed:
        yield "Idle gaps and tiny kernels were not checked: no command was timed."
