"""Arrow values as a pandas user expects them: exact integers, names, lists and dicts."""

import contextlib
import gc
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise, repeat
from operator import setitem
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from urtrace.read.arrays import Array, distinct, split_by
from urtrace.read.arrow import numbers

_RECORDS_A_PATTERN = 16
NULLABLE = {
    pa.int64(): pd.Int64Dtype(),
    pa.uint64(): pd.UInt64Dtype(),
    pa.bool_(): pd.BooleanDtype(),
}


@dataclass(frozen=True)
class Cut:
    """The start of a value that was too long to keep."""

    value: Any


@dataclass(frozen=True)
class Unreadable:
    """A pointer that could not be followed."""

    address: int


MARKS = {"cut": Cut, "unreadable": Unreadable}


def to_frame(table: pa.Table, nullable: tuple[str, ...] = ()) -> pd.DataFrame:
    """A column can hold nulls if it has any, or is named in `nullable`."""
    columns = {
        name: to_series(column.chunks or [pa.nulls(0, column.type)], name in nullable)
        for name, column in zip(table.column_names, table.columns, strict=True)
    }
    return pd.DataFrame(columns, copy=False)


def to_series(chunks: list[pa.Array], nullable: bool = False) -> "pd.Series[Any]":
    """The chunks may differ in type."""
    chunks = [chunk.storage if isinstance(chunk, pa.ExtensionArray) else chunk for chunk in chunks]
    types = {chunk.type for chunk in chunks} - {pa.null()}
    if len(types) != 1 or pa.types.is_nested(common := types.pop()):
        with _no_collections():
            objects = np.concatenate([np.empty(0, object), *map(_objects, chunks)])
        return pd.Series(objects, dtype=object, copy=False)
    column = pa.chunked_array([chunk.cast(common) for chunk in chunks], common)
    mapper = NULLABLE.get if nullable or column.null_count else None
    series: pd.Series[Any] = column.to_pandas(types_mapper=mapper)
    # Arrow lends its memory read-only, and users assign to their tables.
    return series.copy() if pa.types.is_primitive(common) else series


@contextlib.contextmanager
def _no_collections() -> Iterator[None]:
    """Making many lists and dicts sets off the garbage collector, which doubles the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def to_python(array: pa.Array) -> list[Any]:
    return list(_objects(array).tolist())


def _objects(array: pa.Array) -> Array:
    objects = np.full(len(array), None, object)
    if isinstance(array, pa.UnionArray):
        codes, offsets = array.type_codes.to_numpy(), array.offsets.to_numpy()
        for code, field in enumerate(array.type):
            child = _objects(array.field(code))
            if mark := MARKS.get(field.name):
                child = np.fromiter(map(mark, child), object, len(child))
            objects[codes == code] = child[offsets[codes == code]]
    elif not array.null_count:
        return _present(array)
    elif array.null_count < len(array):
        objects[array.is_valid().to_numpy(zero_copy_only=False)] = _present(array.drop_null())
    return objects


def _present(array: pa.Array) -> Array:
    match array:
        case pa.ExtensionArray():
            return _present(array.storage)
        case pa.DictionaryArray():
            return _objects(array.dictionary).take(numbers(array.indices))
        case pa.MapArray():
            pairs = list(zip(to_python(array.keys), to_python(array.items), strict=True))
            items: Any = (dict(pairs[a:b]) for a, b in pairwise(array.offsets.to_numpy().tolist()))
        case pa.ListArray():
            return _lists(_objects(array.values), array.offsets.to_numpy())
        case pa.StructArray():
            items = _dicts(array)
        case _:
            plain: Array = array.to_numpy(zero_copy_only=False)
            return plain.astype(object, copy=False)
    return np.fromiter(items, object, len(array))


def _lists(values: Array, offsets: Array) -> Array:
    """numpy makes all the lists of one length with no loop in Python."""
    lists = np.empty(len(offsets) - 1, object)
    for length, which in split_by(np.diff(offsets)):
        rows = values.take(offsets.take(which)[:, None] + np.arange(length)).tolist()
        lists[which] = np.fromiter(rows, object, len(rows))
    return lists


def _dicts(records: pa.StructArray) -> list[dict[str, Any]]:
    """Copying a dict takes far less time than building one. So the fields that have few values
    come with the copy, and only the others are then set."""
    fields = {name: records.field(number) for number, name in enumerate(records.type.names)}
    patterns, count, varied = np.zeros(len(records), np.intp), 1, []
    for name, field in fields.items():
        codes, values = _small_codes(field)
        if 0 < count * values <= max(1, len(records) // _RECORDS_A_PATTERN):
            patterns, count = patterns * values + codes, count * values
        else:
            varied.append(name)
    used, patterns = distinct(patterns, count)
    examples = np.empty(len(used), np.intp)
    examples[patterns] = np.arange(len(records))
    columns = [
        [None] * len(used) if name in varied else to_python(field.take(examples))
        for name, field in fields.items()
    ]
    models = np.fromiter(
        (dict(zip(fields, row, strict=True)) for row in zip(*columns, strict=True)), object
    )
    dicts = list(map(dict.copy, models.take(patterns).tolist()))
    for name in varied:
        deque(map(setitem, dicts, repeat(name), to_python(fields[name])), 0)
    return dicts


def _small_codes(field: pa.Array) -> tuple[Array | int, int]:
    """Numbers from 0 that tell its values apart, and their range. That is 0 if there are none."""
    if field.null_count == len(field):
        return 0, 1
    plain = field.indices if isinstance(field, pa.DictionaryArray) else field
    if plain.null_count or not pa.types.is_integer(plain.type):
        return 0, 0
    values = numbers(plain)
    least = values.min()
    return values.astype(np.intp) - least.astype(np.intp), int(values.max()) - int(least) + 1
