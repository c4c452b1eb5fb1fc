"""Checks --inject and --plugin before the program starts."""

import ctypes
import os

from urtrace.errors import UrtraceError
from urtrace.record import activation


def check(faults: str | None, plugin: str | None) -> None:
    if faults and (problem := _problem(faults)):
        raise UrtraceError(f"--inject: {problem}")
    if plugin:
        _check_plugin(plugin)


def _check_plugin(path: str) -> None:
    try:
        with open(path, "rb") as file:
            compile(file.read(), path, "exec")
    except OSError as error:
        raise UrtraceError(f"--plugin: cannot read {path}: {error.strerror}") from None
    except (SyntaxError, ValueError) as error:
        raise UrtraceError(f"--plugin: {error}") from None


def check_function(name: str) -> None:
    """Refuses a name that no release of any API has, with the nearest one."""
    if not name.isidentifier():
        raise UrtraceError(f"'{name}' is not the name of a function")
    if problem := _problem(f"{name}=delay:0s"):
        raise UrtraceError(problem)


def _problem(faults: str) -> str | None:
    """The collector says whether they are good, so every way of recording agrees."""
    ask = ctypes.CDLL(activation.collector()).urtrace_check_faults
    ask.restype = ctypes.c_char_p
    problem = ask(os.fsencode(faults), os.fsencode(activation.NATIVE))
    return problem.decode(errors="backslashreplace") if problem else None
