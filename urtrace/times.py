"""Times as people type them."""

import argparse
import re

from urtrace.errors import UrtraceError

_NANOSECONDS = {"ns": 1, "us": 10**3, "µs": 10**3, "ms": 10**6, "s": 10**9}
_LONGEST = 1 << 60  # so that it can be added to any time of a trace


class NotATimeError(UrtraceError, argparse.ArgumentTypeError):
    """As an option's type, argparse shows its message."""


def nanoseconds(text: str, unit: str = "") -> int:
    """Of `20us` or `1.5 s`. A bare number is in `unit`, if there is one."""
    from decimal import Decimal

    match = re.fullmatch(r"(\d{1,18}(?:\.\d*)?|\.\d+) *([nuµm]?s)?", text.strip(), re.ASCII)
    if not match or not (match[2] or unit):
        raise NotATimeError(f"{text!r} is not a time, such as 500ns, 20us, 1.5ms or 2s")
    return min(round(Decimal(match[1]) * _NANOSECONDS[match[2] or unit]), _LONGEST)
