"""Runs a function on each part of a trace, here or on Dask's workers."""

import contextlib
import itertools
import pickle
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

from urtrace.errors import UrtraceError
from urtrace.read.process import Process
from urtrace.read.source import Source

if TYPE_CHECKING:
    from distributed import Client, Future

Scheduler: TypeAlias = "Client | str | None"
Part = TypeVar("Part")
Result = TypeVar("Result")

CALLS, PROCESSES = 500_000, 16  # a part is full with either
AHEAD = 2  # parts, besides two for each of the workers' threads
CONNECT_SECONDS = 30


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
    # A helper process or two after a long one are not worth a part.
    few = sum(calls[p.name] for p in groups[-1]) < CALLS
    if len(groups) > 1 and few and len(groups[-2]) + len(groups[-1]) <= PROCESSES:
        groups[-2:] = [groups[-2] + groups[-1]]
    return cut(source, list(map(len, groups)))


def cut(source: Source, sizes: list[int]) -> list[Source]:
    """Parts of so many processes each, or of as many as are left."""
    ends = list(itertools.pairwise([0, *itertools.accumulate(sizes)]))
    parts = source.split(source.processes[first:last] for first, last in ends)
    for part, (first, _) in zip(parts, ends, strict=True):
        part.first_process = first
    for part in parts[1:]:  # losses of no process in particular count once
        part.spare, part.bad_files = (), set()
    return parts


def each(
    function: Callable[[Part], Result], parts: Iterable[Part], scheduler: Scheduler
) -> Iterator[Result]:
    """The results in order. Dask runs again whatever a lost worker held."""
    if scheduler is None:
        yield from map(function, parts)
        return
    with _client(scheduler) as client:
        from distributed import KilledWorker

        futures: deque[Future[Result]] = deque()
        ahead = AHEAD + 2 * _threads(client)
        try:
            for part in parts:
                # Results wait in the workers' memory, so only a few are asked for at a time.
                if len(futures) >= ahead:
                    yield futures.popleft().result()
                    ahead = AHEAD + 2 * _threads(client)
                with warnings.catch_warnings():
                    warnings.filterwarnings("ignore", "Sending large graph")
                    # As bytes, or the scheduler too would open the trace.
                    futures.append(client.submit(_run, function, pickle.dumps(part), pure=False))
            while futures:
                yield futures.popleft().result()
        except KilledWorker:
            raise UrtraceError(
                "Dask's workers die on this trace: are they short of memory?"
            ) from None


def streams(
    function: Callable[[Part], Iterable[Result]], parts: Iterable[Part], scheduler: Scheduler
) -> Iterator[Iterable[Result]]:
    """What a generator yields for each part. Here it is never held whole; on a worker it is."""
    return each(function if scheduler is None else partial(_listed, function), parts, scheduler)


def _listed(function: Callable[[Part], Iterable[Result]], part: Part) -> list[Result]:
    return list(function(part))


def _run(function: Callable[[Any], Result], part: bytes) -> Result:
    return function(pickle.loads(part))


def _threads(client: "Client") -> int:
    return sum(client.nthreads().values())  # type: ignore[no-untyped-call]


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
