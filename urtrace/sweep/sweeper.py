"""Records a program once, then reruns it with each failure."""

import math
import os
import re
import resource
import shlex
import shutil
import threading
from collections.abc import Generator, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import NamedTuple

from urtrace.errors import UrtraceError
from urtrace.record.settings import Settings
from urtrace.spec.failures import errors_of
from urtrace.sweep import trial, verdict
from urtrace.sweep.conduct import Conduct, Point

_SLOWDOWN, _GRACE_SECONDS = 10, 5


class Case(NamedTuple):
    point: Point
    error: str


class Result(NamedTuple):
    outcome: str
    function: str
    error: str
    place: str
    evidence: str
    status: int | None
    reproduce: str
    order: int  # of the first call there


class Sweeper:
    def __init__(
        self, command: Sequence[str], settings: Settings, folder: str, timeout: float | None
    ) -> None:
        self._command, self._given, self._folder = command, settings, folder
        self._settings = settings._replace(stacks=True, no_device_timing=True)
        self._stop = threading.Event()
        resource.setrlimit(resource.RLIMIT_CORE, (0, resource.getrlimit(resource.RLIMIT_CORE)[1]))
        trace = f"{folder}/first"
        ending = trial.run(
            command, self._settings._replace(output=trace), timeout or math.inf, self._stop
        )
        if died := verdict.death(ending):
            raise UrtraceError(f"the program {died[0]} with no fault injected ({died[1]})")
        self.first = verdict.Run(ending, Conduct(trace))
        if not self.first.conduct.points:
            raise UrtraceError(f"the program made no calls, and exited with status {ending.status}")
        self._places = self.first.conduct.sites.places()
        self._timeout = timeout or _SLOWDOWN * ending.seconds + _GRACE_SECONDS
        # A program that spins on a failure must not fill the disk.
        size = sum(entry.stat().st_size for entry in os.scandir(f"{trace}/calls"))
        self._settings = self._settings._replace(max_size=str(4 * size + (64 << 20)))

    def cases(self, functions: re.Pattern[str], *, every_error: bool) -> list[Case]:
        return [
            Case(point, error)
            for point in self.first.conduct.points.values()
            if functions.fullmatch(point.signature.name)
            and point.signature.function.role == "call"
            and not point.signature.raw
            for error in errors_of(point.signature.function, point.signature.spec)[
                : None if every_error else 1
            ]
        ]

    def results(self, cases: list[Case], jobs: int) -> Generator[Result, None, None]:
        """As they come."""
        pool = ThreadPoolExecutor(jobs)
        try:
            running = [pool.submit(self._try, order, case) for order, case in enumerate(cases)]
            yield from (future.result() for future in as_completed(running))
        finally:
            self._stop.set()
            pool.shutdown(cancel_futures=True)

    def _try(self, order: int, case: Case) -> Result:
        point, trace = case.point, f"{self._folder}/{order}"
        fault = f"{point.signature.name}={case.error}@site:{point.key:x}"
        settings = self._settings._replace(output=trace, inject=fault)
        ending = trial.run(self._command, settings, self._timeout, self._stop)
        outcome, evidence = verdict.death(ending) or verdict.judge(
            point, verdict.Run(ending, Conduct(trace)), self.first
        )
        shutil.rmtree(trace, ignore_errors=True)
        given = self._given._replace(inject=fault)._asdict()
        options = [_option(name, value) for name, value in given.items() if value]
        reproduce = shlex.join(["urtrace", "run", *options, "--", *self._command])
        place = self._places[point.site]
        return Result(
            outcome,
            point.signature.name,
            case.error,
            place,
            evidence,
            ending.status,
            reproduce,
            order,
        )


def _option(name: str, value: str) -> str:
    if name == "mock":
        return "--mock" if value == "1" else f"--mock-as={value}"
    return f"--{name}={value}"
