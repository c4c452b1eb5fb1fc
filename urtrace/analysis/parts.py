"""Runs a function on each part of a trace, here or on Dask's workers."""

import contextlib
import os
from collections import Counter, deque
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, TypeAlias, TypeVar

from urtrace.errors import UrtraceError
from urtrace.read.process import Process
from urtrace.read.source import Source

if TYPE_CHECKING:
    from distributed import Client

Scheduler: TypeAlias = "Client | str | None"
Result = TypeVar("Result")

CALLS, PROCESSES = 500_000, 16  # a part is full with either
CONNECT_SECONDS = 10


def parts_of(source: Source) -> list[Source]:
    """Runs of processes. They do not depend on who will read them, so neither do the results."""
    calls: Counter[str] = Counter()
    for chunk in source.chunks.values():
        calls[chunk.process] += chunk.visible
    groups: list[list[Process]] = [[]]
    for process in source.processes:
        if len(groups[-1]) == PROCESSES or sum(calls[p.name] for p in groups[-1]) >= CALLS:
            groups.append([])
        groups[-1].append(process)
    parts = source.split(groups)
    for part in parts[1:]:  # losses of no process in particular count once
        part.spare, part.bad_files = (), set()
    return parts


def each(
    function: Callable[[Source], Result], parts: list[Source], scheduler: Scheduler
) -> Iterator[Result]:
    """The results in order. Dask runs again whatever a lost worker held."""
    if scheduler is None:
        yield from map(function, parts)
        return
    with _client(scheduler) as client:
        from distributed import KilledWorker

        futures = deque(client.map(_on_worker, parts, pure=False, job=function))
        try:
            while futures:
                yield futures.popleft().result()
        except KilledWorker:
            raise UrtraceError(
                "Dask's workers die on this trace: are they short of memory?"
            ) from None


def _on_worker(part: Source, job: Callable[[Source], Result]) -> Result:
    if not os.access(part.path, os.R_OK):
        raise UrtraceError(f"the worker on {os.uname().nodename} cannot read {str(part.path)!r}")
    return job(part)


def _client(scheduler: "Client | str") -> "contextlib.AbstractContextManager[Client]":
    if not isinstance(scheduler, str):
        return contextlib.nullcontext(scheduler)
    try:
        from distributed import Client
    except ImportError:
        raise UrtraceError("a scheduler needs Dask: pip install 'urtrace[dask]'") from None
    try:
        return Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise UrtraceError(f"cannot reach a Dask scheduler at {scheduler!r}: {error}") from None
