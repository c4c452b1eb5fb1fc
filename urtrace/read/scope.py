"""Chooses some of a trace's processes."""

from collections.abc import Iterable

from urtrace.errors import UrtraceError
from urtrace.read.source import Source


def narrow(source: Source, **wanted: Iterable[int | str] | int | str | None) -> Source:
    """The processes that have one of the wanted values, for each attribute that is not None."""
    chosen = source.processes
    for name, given in wanted.items():
        if given is None:
            continue
        values = (
            set(given) if isinstance(given, Iterable) and not isinstance(given, str) else {given}
        )
        chosen = [process for process in chosen if getattr(process, name) in values]
        if absent := values - {getattr(process, name) for process in chosen}:
            raise UrtraceError(f"no process here has the {name} {min(absent, key=str)!r}")
    return source if len(chosen) == len(source.processes) else source.split([chosen])[0]
