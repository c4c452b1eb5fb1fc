"""The value of URTRACE_MOCK. The mock device's own library says whether one is good."""

import ctypes
import os
from functools import cache

from urtrace.errors import UrtraceError
from urtrace.record.activation import collector


def library_path(name: str) -> str:
    return os.path.join(os.path.dirname(collector()), "mock", name)


@cache
def library() -> ctypes.CDLL:
    loaded = ctypes.CDLL(library_path("liburtrace-mock.so"))
    loaded.urtrace_mock_configure.restype = ctypes.c_char_p
    return loaded


def configure(setting: str) -> None:
    """Set up this process's own mock device, or refuse."""
    if problem := library().urtrace_mock_configure(os.fsencode(setting)):
        raise UrtraceError(f"mock: {problem.decode(errors='backslashreplace')}")
