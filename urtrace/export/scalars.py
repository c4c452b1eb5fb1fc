"""Arrays of numbers, bytes and strings as text. Null stays null."""

import json
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from urtrace.export.columns import (
    BYTES,
    FEW,
    Integers,
    data_of,
    from_buffer,
    from_rows,
    glue,
    numbers,
    offsets_of,
)

# What a terminal would act on, or what would break or reorder a line.
_UNSAFE = "\x00-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff"
_UNSAFE_BARE = re.compile(f"[{_UNSAFE}]")
_UNSAFE_QUOTED = re.compile(f'[{_UNSAFE}"\\\\]')
_PLAIN = bytes(byte for byte in range(0x7F) if not _UNSAFE_QUOTED.match(chr(byte)))
UNITS = ("ns", "us", "ms", "s")


def printable(text: str) -> str:
    """Text from a trace or a receiver, safe to print on one line."""
    return _UNSAFE_BARE.sub(lambda match: _escape(match[0]), text)


def quote(text: str) -> str:
    return '"' + _UNSAFE_QUOTED.sub(lambda match: _escape(match[0]), text) + '"'


def bare(values: pa.Array) -> pa.Array:
    return _escape_all(_as_bytes(values), _UNSAFE_BARE)


def quoted(values: pa.Array) -> pa.Array:
    """Strings in quotes, in a form that is also JSON."""
    return glue('"', _escape_all(_as_bytes(values), _UNSAFE_QUOTED), '"')


def decimal(values: pa.Array) -> pa.Array:
    if len(values) <= FEW and pa.types.is_integer(values.type):
        return pa.array([v if v is None else b"%d" % v for v in values.to_pylist()], BYTES)
    return values.cast(pa.large_string()).view(BYTES)


def padded(values: pa.Array, width: int) -> pa.Array:
    return pc.ascii_lpad(values.view(pa.large_string()), width).view(BYTES)


def hex_digits(values: pa.Array) -> pa.Array:
    values = _as_bytes(values)
    offsets = offsets_of(values)
    digits = from_buffer(data_of(values).hex().encode(), (offsets - offsets[0]) * 2)
    return pc.if_else(values.is_valid(), digits, None) if values.null_count else digits


def address(values: pa.Array) -> pa.Array:
    """Pointers in hex. Zero gives null."""
    if len(values) <= FEW:
        return pa.array([b"%#x" % word if word else None for word in values.to_pylist()], BYTES)
    words = numbers(values)
    digits = hex_digits(from_rows(words.astype(">u8"))).view(pa.large_string())
    return pc.if_else(words != 0, glue("0x", pc.ascii_ltrim(digits, "0").view(BYTES)), None)


def unit_of(nanoseconds: Integers) -> Integers:
    """For each duration, the largest of UNITS that leaves a whole part."""
    return np.searchsorted([10**3, 10**6, 10**9], nanoseconds, side="right")


def durations(nanoseconds: Integers) -> pa.Array:
    """As 870ns, 12.3us, 1.5s."""
    unit = unit_of(nanoseconds)
    whole, rest = np.divmod(nanoseconds, 1000**unit)
    tenths = rest * 10 // 1000**unit
    endings = [f".{t}{name}" if name != "ns" else name for name in UNITS for t in range(10)]
    return glue(decimal(pa.array(whole)), pa.array(endings, BYTES).take(unit * 10 + tenths))


def _as_bytes(values: pa.Array) -> pa.Array:
    return values if values.type == BYTES else values.cast(BYTES)


def _escape(character: str) -> str:
    return "\\u007f" if character == "\x7f" else json.dumps(character)[1:-1]


def _escape_all(values: pa.Array, unsafe: re.Pattern[str]) -> pa.Array:
    suspects = bytes(data_of(values)).translate(None, _PLAIN)
    if not suspects:
        return values
    found = set(unsafe.findall(suspects.decode(errors="replace")))
    for character in sorted(found, key=lambda c: c != "\\"):  # escapes bring backslashes
        values = pc.replace_substring(values, character, _escape(character))
    return values
