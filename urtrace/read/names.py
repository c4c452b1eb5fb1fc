"""Turns numbers and bytes into names and text, once for each distinct value."""

from collections.abc import Callable
from typing import Any

import pyarrow as pa

from urtrace.read.arrays import Array
from urtrace.read.arrow import arrow, texts
from urtrace.spec.model import EnumType


def named(values: pa.Array, name: Callable[[Any], str]) -> pa.DictionaryArray:
    encoded = values.dictionary_encode()
    names = texts([name(value) for value in encoded.dictionary.to_pylist()])
    return names.dictionary_encode().take(encoded.indices)


def enum_names(values: Array, enum: EnumType) -> pa.DictionaryArray:
    return named(arrow(values), enum_namer(enum))


def enum_namer(enum: EnumType) -> Callable[[int], str]:
    mask = (1 << 8 * enum.size) - 1
    names = {value & mask: name for name, value in reversed(enum.values.items())}

    def name(value: int) -> str:
        if value & mask in names or not enum.flags or not value:
            return names.get(value & mask) or str(value)
        bits = [bit for bit in sorted(names) if bit.bit_count() == 1 and value & bit]
        rest = (value & mask) - sum(bits)
        return "|".join([names[bit] for bit in bits] + ([hex(rest)] if rest else []))

    return name


def text(binary: pa.Array) -> pa.Array:
    """C strings: each ends at its first zero, and bytes that are not UTF-8 become escapes."""
    decoded = named(binary, lambda b: b.partition(b"\0")[0].decode(errors="backslashreplace"))
    return decoded.dictionary_decode()
