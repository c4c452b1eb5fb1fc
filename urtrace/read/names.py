"""Turns numbers and bytes into names and text, once for each distinct value."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from urtrace.read.arrays import NONE, Array, is_constant
from urtrace.read.arrow import arrow, numbers, texts, with_codes
from urtrace.spec.model import EnumType


def named(values: pa.Array, name: Callable[[Any], str]) -> pa.DictionaryArray:
    encoded = values.dictionary_encode()
    return by_code(list(map(name, encoded.dictionary.to_pylist())), numbers(encoded.indices))


def by_code(names: Sequence[str | None], codes: Array) -> pa.DictionaryArray:
    """`names[code]` for each code. The names may repeat."""
    known = dict.fromkeys(name for name in names if name is not None)
    places: dict[str | None, int] = {name: place for place, name in enumerate(known)}
    indices = np.array([places.get(name, NONE) for name in names], np.int32)
    return with_codes(texts(list(known)), indices.take(codes))


def enum_names(values: Array, enum: EnumType) -> pa.DictionaryArray:
    name = enum_namer(enum)
    if is_constant(values):
        return by_code([name(int(values[0]))], np.zeros(len(values), np.int32))
    return named(arrow(values), name)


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
