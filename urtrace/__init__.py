"""Trace Unified Runtime, OpenCL, Level Zero and HIP calls, and read them as pandas tables.

PYTEST_DONT_REWRITE, or pytest would warn whenever this package is imported before its plugin.
"""

from urtrace import record

# The launcher imports this package, so all that is heavy is imported on first use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    import os

    from urtrace.analysis.pandas_values import Cut, Unreadable
    from urtrace.errors import UrtraceError, UrtraceWarning
    from urtrace.record.instrument import instrument
    from urtrace.record.ranges import Range as range  # noqa: A004, N813
    from urtrace.recording import Recording
    from urtrace.trace import Trace

__all__ = [
    "Cut",
    "Recording",
    "Trace",
    "Unreadable",
    "UrtraceError",
    "UrtraceWarning",
    "instrument",
    "open",
    "range",
    "record",
]

_HOMES = {
    "Cut": "urtrace.analysis.pandas_values",
    "Recording": "urtrace.recording",
    "Trace": "urtrace.trace",
    "Unreadable": "urtrace.analysis.pandas_values",
    "UrtraceError": "urtrace.errors",
    "UrtraceWarning": "urtrace.errors",
    "instrument": "urtrace.record.instrument",
    "load_ipython_extension": "urtrace.dashboards.magic",
    "range": "urtrace.record.ranges",
}


def open(path: "str | os.PathLike[str]") -> "Trace":  # noqa: A001
    """Open a trace directory. Raises UrtraceError if it is not one."""
    from urtrace.trace import Trace

    return Trace(path)


class _Record(type(record)):  # type: ignore[misc]
    """`urtrace.record` names a package, and is what users call."""

    def __call__(
        self, output: "str | os.PathLike[str] | None" = None, *, stacks: bool = False
    ) -> "Recording":
        """Record the calls of a `with` block. `output` keeps the trace; `stacks` adds sites."""
        from urtrace.recording import Recording

        return Recording(output, stacks=stacks)


record.__class__ = _Record


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'urtrace' has no attribute {name!r}")
    from importlib import import_module

    globals()[name] = getattr(import_module(_HOMES[name]), "Range" if name == "range" else name)
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
