"""Trace Unified Runtime, OpenCL and HIP calls, and read them as pandas tables."""

# The launcher imports this package, so all that is heavy is imported on first use.
TYPE_CHECKING = False
if TYPE_CHECKING:
    import os

    from urtrace.analysis.pandas_values import Cut, Unreadable
    from urtrace.errors import UrtraceError
    from urtrace.trace import Trace

__all__ = ["Cut", "Trace", "Unreadable", "UrtraceError", "open"]

_HOMES = {
    "Cut": "urtrace.analysis.pandas_values",
    "Trace": "urtrace.trace",
    "Unreadable": "urtrace.analysis.pandas_values",
    "UrtraceError": "urtrace.errors",
}


def open(path: "str | os.PathLike[str]") -> "Trace":  # noqa: A001
    """Open a trace directory. Raises UrtraceError if it is not one."""
    from urtrace.trace import Trace

    return Trace(path)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'urtrace' has no attribute {name!r}")
    from importlib import import_module

    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
