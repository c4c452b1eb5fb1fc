"""Runs every rule over a trace, in one pass."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

import numpy as np

from urtrace.analysis.batch import SIZE, batches
from urtrace.analysis.commands import Commands
from urtrace.analysis.device_work import DeviceWork
from urtrace.analysis.finding import ERROR, Finding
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


def check(source: Source, batch_size: int = SIZE) -> Report:
    commands, work = Commands(), DeviceWork()
    rules: list[Rule] = [
        leaks.Leaks(),
        released.UseOfReleased(),
        stale_arguments.StaleArguments(),
        transfers.Transfers(),
        never_completed.NeverCompleted(),
        failures.Failures(),  # after the rules that explain some failures
        waits.FrequentWaits(),
        tiny_kernels.TinyKernels(work.kernels),
        churn.Churn(),
        rebuilds.Rebuilds(),
        polling.Polling(),
    ]
    for scan in scans(batches(source, size=batch_size)):
        work.add(commands.add(scan.batch))
        for rule in rules:
            rule.add(scan)
    found = [finding for rule in rules for finding in rule.findings()]
    found += idle.findings(source, work.utilisation, scan)
    return Report(sorted(found, key=_urgency), list(_unchecked(scan, work)))


def _urgency(finding: Finding) -> tuple[bool, int, int]:
    is_warning = finding.severity != ERROR
    return is_warning, -(finding.cost_ns or 0) * is_warning, finding.time_ns


def _unchecked(last: Scan, work: DeviceWork) -> Iterator[str]:
    if not last.batch.processes:
        yield "Nothing was checked: no calls were recorded."
    for doubt in dict.fromkeys(filter(None, last.doubts)):
        yield f"Leaks, releases, bounds, events and idle gaps were not checked: {doubt}."
    if len(unfinished := np.flatnonzero(last.sure & ~last.ended)):
        pids = [str(last.batch.processes[number].pid) for number in unfinished[:5]]
        shown = ", ".join(pids) + ", ..." * (len(unfinished) > len(pids))
        yield f"Leaks were not checked where the trace does not reach a normal exit: pid {shown}."
    if work.kernels.rows() and not work.utilisation.rows():
        yield "Idle gaps and tiny kernels were not checked: no command was timed."
