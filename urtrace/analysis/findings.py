"""Runs every rule over a trace, in one pass over each of its parts."""

import copy
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa

from urtrace.analysis.ahead import read_ahead
from urtrace.analysis.batch import LARGE_SIZE, batches
from urtrace.analysis.command_calls import Detail
from urtrace.analysis.commands import Commands
from urtrace.analysis.finding import ERROR, Finding, Tally
from urtrace.analysis.kernel_times import TimeByKernel
from urtrace.analysis.parts import Scheduler, each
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
from urtrace.analysis.tracking import UNTRANSLATED
from urtrace.analysis.whole_numbers import numbered_parts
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


class Cases(NamedTuple):
    """What is left of a part of a trace once it is checked."""

    tallies: list[Tally]
    kernels: TimeByKernel
    recorded: bool
    timed: bool
    doubts: list[str]
    unfinished: list[int]  # pids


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
        self._last = scan if scan.batch.last else None
        self._kernels.add(commands)
        self._devices.add(scan, commands)
        for rule in self._misuse + self._others:
            rule.add(scan)

    def errors_so_far(self) -> list[Finding]:
        """Those that later calls cannot undo, though they can add cases."""
        return [f for rule in self._misuse for f in rule.findings() if f.severity == ERROR]

    def report(self) -> Report:
        return report_of([self.cases()])

    def cases(self) -> Cases:
        last = self._last
        assert last, "a trace has at least one batch"
        tallies = list(_tallies(self._rules))
        for group in (group for tally in tallies for group in tally):
            process = group.call.process + last.frame.source.first_process
            group.call = group.call._replace(process=process)
        processes = last.batch.processes
        return Cases(
            tallies,
            self._kernels,
            bool(processes),
            bool(self._devices.utilisation.rows()),
            list(filter(None, last.doubts)),
            [processes[number].pid for number in np.flatnonzero(last.sure & ~last.ended)],
        )

    @property
    def has_kernels(self) -> bool:
        return bool(self._kernels.rows())

    @property
    def _rules(self) -> list[Rule | idle.IdleDevices]:
        return [*self._misuse, *self._others, self._devices]

    def merge(self, cases: Cases) -> None:
        """Takes in those of a part of the trace, in place of its calls."""
        self._kernels.merge(cases.kernels)
        for own, other in zip(_tallies(self._rules), cases.tallies, strict=True):
            for group in other:
                own.merge(copy.copy(group))

    def findings(self) -> list[Finding]:
        return sorted((found for rule in self._rules for found in rule.findings()), key=_urgency)


def check(source: Source, batch_size: int = LARGE_SIZE, scheduler: Scheduler = None) -> Report:
    parts = numbered_parts(source, scheduler, batch_size)
    return report_of(each(partial(_check, batch_size), parts, scheduler))


def _check(batch_size: int, part: Source) -> Cases:
    commands, checker = Commands(Detail.DEVICES), Checker()
    read = batches(part, size=batch_size, tracking=UNTRANSLATED)
    for scan in scans(read_ahead(read)):
        checker.add(scan, commands.add(scan.batch))
    return checker.cases()


def report_of(parts: Iterable[Cases]) -> Report:
    whole, every = Checker(), []
    for cases in parts:
        whole.merge(cases)
        every.append(cases._replace(tallies=[], kernels=TimeByKernel()))
    return Report(whole.findings(), list(_unchecked(every, whole.has_kernels)))


def _tallies(holders: Iterable[object]) -> Iterator[Tally]:
    """A rule's findings come from its tallies, and from those of the rules that it holds."""
    for holder in holders:
        if isinstance(holder, Tally):
            yield holder
        elif hasattr(holder, "findings"):
            yield from _tallies(vars(holder).values())


def _urgency(finding: Finding) -> tuple[bool, int, int]:
    is_warning = finding.severity != ERROR
    return is_warning, -(finding.cost_ns or 0) * is_warning, finding.time_ns


def _unchecked(parts: list[Cases], has_kernels: bool) -> Iterator[str]:
    if not any(part.recorded for part in parts):
        yield "Nothing was checked: no calls were recorded."
    for doubt in dict.fromkeys(doubt for part in parts for doubt in part.doubts):
        yield f"Leaks, releases, bounds, events and idle gaps were not checked: {doubt}."
    if pids := [str(pid) for part in parts for pid in part.unfinished]:
        shown = ", ".join(pids[:5]) + ", ..." * (len(pids) > 5)
        yield f"Leaks were not checked where the trace does not reach a normal exit: pid {shown}."
    if has_kernels and not any(part.timed for part in parts):
        yield "Idle gaps and tiny kernels were not checked: no command was timed."
