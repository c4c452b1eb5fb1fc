"""This process's line to its collector."""

import ctypes
import functools
import os

NAME = "liburtrace-bridge.so"


@functools.cache
def find() -> ctypes.PyDLL | None:
    """It is found by name exactly when the process is traced. Its calls are too short to be worth
    giving up the GIL."""
    try:
        bridge = ctypes.PyDLL(NAME)
    except OSError:
        return None
    for mark in (bridge.urtrace_range_begin, bridge.urtrace_range_end):
        mark.argtypes, mark.restype = [ctypes.c_char_p], None
    bridge.control_trace_path.restype = ctypes.c_char_p
    return bridge if bridge.control_trace_path() else None


def trace_path(bridge: ctypes.PyDLL) -> str:
    return os.fsdecode(bridge.control_trace_path())
