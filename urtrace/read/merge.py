"""Joins values that were decoded apart into one Arrow array."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa

from urtrace.read.arrays import NONE, Array
from urtrace.read.arrow import arrow, numbers, positions, with_codes

MAX_CHILDREN = 127  # of an Arrow union


class Part(NamedTuple):
    which: Array  # ascending
    values: pa.Array
    mark: str = "value"


def merge(parts: list[Part], length: int) -> pa.Array:
    """Null where no part has a value, and a union only if the types or marks differ."""
    alike: dict[tuple[str, pa.DataType], list[Part]] = {}
    for part in parts:
        if len(part.which) and (part.mark != "value" or part.values.type != pa.null()):
            alike.setdefault((part.mark, part.values.type), []).append(part)
    joined = [_join(same) for same in alike.values()]
    if not joined:
        return pa.nulls(length, parts[0].values.type if parts else pa.null())
    if len(joined) == 1 and joined[0].mark == "value":
        which, values, _ = joined[0]
        return values if len(which) == length else _spread(values, which, length)
    if len(joined) >= MAX_CHILDREN:
        rest = joined[MAX_CHILDREN - 2 :]
        which = np.sort(np.concatenate([part.which for part in rest]))
        rest = [part._replace(which=np.searchsorted(which, part.which)) for part in rest]
        joined[MAX_CHILDREN - 2 :] = [Part(which, merge(rest, len(which)))]
    return _union(joined, length)


def _spread(values: pa.Array, which: Array, length: int) -> pa.Array:
    """With nulls in the other rows. Arrow's `take` is slow where an index is null."""
    places = np.full(length, NONE, np.int32)
    if isinstance(values, pa.DictionaryArray) and not values.null_count:
        places[which] = numbers(values.indices)
        return with_codes(values.dictionary, places)
    if pa.types.is_list(values.type) and not values.null_count:
        offsets, sizes = numbers(values.offsets), np.zeros(length + 1, np.int32)
        sizes[0], sizes[which + 1], places[which] = offsets[0], np.diff(offsets), 0
        ends = arrow(np.cumsum(sizes, dtype=np.int32))
        return pa.ListArray.from_arrays(ends, values.values, mask=arrow(places < 0))
    places[which] = np.arange(len(which))
    return values.take(positions(places))


def _join(parts: list[Part]) -> Part:
    if len(parts) == 1:
        return parts[0]
    which = np.concatenate([part.which for part in parts])
    order = np.argsort(which, kind="stable")
    values = pa.concat_arrays([part.values for part in parts]).take(arrow(order))
    return Part(which[order], values, parts[0].mark)


def _union(parts: list[Part], length: int) -> pa.Array:
    codes = np.full(length, len(parts), np.int8)
    offsets = np.zeros(length, np.int32)
    for code, part in enumerate(parts):
        codes[part.which] = code
        offsets[part.which] = np.arange(len(part.which))
    children, marks = [part.values for part in parts], [part.mark for part in parts]
    if sum(map(len, children)) < length:
        children, marks = [*children, pa.nulls(1)], [*marks, "null"]
    return pa.UnionArray.from_dense(arrow(codes), arrow(offsets), children, marks)
