"""Starts a program under the collector."""

import os
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from urtrace.errors import UrtraceError
from urtrace.record import activation, directory, jobs
from urtrace.record.program import Program, find
from urtrace.record.settings import Settings
from urtrace.record.status import CannotRunError


class Run(NamedTuple):
    trace: str
    program: Program
    rank: jobs.Rank | None


def start(
    command: Sequence[str], settings: Settings, extra_environment: Mapping[str, str] | None = None
) -> Run:
    """Check everything, make the trace and start the program. Follow it with `program.wait`."""
    if not command:
        raise UrtraceError("no command to run")
    settings.check()
    environment = {**activation.original_environment(), **(extra_environment or {})}
    environment = activation.activated(settings, environment)
    path = find(command[0], environment)
    rank = jobs.rank_of(environment)
    if rank:
        from urtrace.record import clock

        environment = clock.variables() | environment
    was_there = bool(settings.output and os.path.exists(settings.output))
    trace = directory.create(settings.output, command, rank, paused=settings.paused)
    try:
        return Run(trace, Program(path, command, {**environment, "URTRACE_OUTPUT": trace}), rank)
    except CannotRunError:
        if not rank:
            directory.discard(trace)
            if not was_there:
                os.rmdir(trace)
        raise
