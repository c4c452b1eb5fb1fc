"""Checks a filter with the same libc that the collector will compile it with."""

import ctypes
import os
import re

from urtrace.errors import UrtraceError

_EXTENDED, _NO_SUBMATCHES = 1, 8
_REGEX_T_BYTES = 256  # glibc's takes 64


def check_filter(pattern: str) -> None:
    # regcomp takes \d for a plain d, so the filter would quietly match nothing.
    for token in re.findall(r"\\.|\(\?", pattern):
        if token in (r"\d", r"\D"):
            raise UrtraceError(rf"--filter is a POSIX extended regex: write [0-9], not {token}")
        if token == "(?":
            raise UrtraceError("--filter is a POSIX extended regex, which has no (?...) groups")
    libc = ctypes.CDLL(None)
    compiled = ctypes.create_string_buffer(_REGEX_T_BYTES)
    if code := libc.regcomp(compiled, os.fsencode(pattern), _EXTENDED | _NO_SUBMATCHES):
        reason = ctypes.create_string_buffer(200)
        libc.regerror(code, compiled, reason, ctypes.c_size_t(len(reason)))
        raise UrtraceError(f"--filter '{pattern}': {os.fsdecode(reason.value)}")
    libc.regfree(compiled)
