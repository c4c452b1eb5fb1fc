"""Joins batches into the whole trace's DataFrames."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from urtrace.analysis.calls import Column
from urtrace.analysis.pandas_values import to_series
from urtrace.read.arrays import Array
from urtrace.read.process import Process

PROCESS_COLUMNS: dict[str, Any] = {
    "pid": "uint32",
    "parent_pid": "uint32",
    "host": "category",
    "executable": "category",
    "command": object,
    "rank": "Int64",
    "start_ns": "int64",
    "end_ns": "Int64",
    "running": "boolean",
    "libraries": object,
    "releases": object,
    "unknown": object,
    "options": object,
    "env": object,
}


def call_frame(batches: Iterable[dict[str, Column]], most: int) -> pd.DataFrame:
    """Fills each column in place, so that memory holds the table only once."""
    values: dict[str, Array] = {}
    nulls: dict[str, Array] = {}
    count = 0
    for columns in batches:
        rows = slice(count, count := count + len(columns["id"].values))
        for name, column in columns.items():
            coded = column.categories is not None
            if name not in values:
                values[name] = np.zeros(most, np.int8 if coded else column.values.dtype)
                nulls[name] = np.zeros(most, bool)
            if coded and len(column.categories or ()) >= np.iinfo(values[name].dtype).max:
                narrowest = np.min_scalar_type(-2 * len(column.categories or ()))
                values[name] = values[name].astype(narrowest)
            if not coded and column.null is not None:
                # Pages that are never written cost nothing.
                if column.null.any():
                    nulls[name][rows] = column.null
                if column.null.all():
                    continue
            values[name][rows] = column.values
    whole: dict[str, Any] = {}
    for name, (_, null, categories) in columns.items():
        whole[name] = values.pop(name)[:count]
        if categories is not None:
            labels = pd.Index(list(categories), dtype=str)
            whole[name] = pd.Categorical.from_codes(whole[name], labels, validate=False)
        elif null is not None:
            whole[name] = pd.arrays.IntegerArray(whole[name], nulls[name][:count])
    return pd.DataFrame(whole, copy=False)


def argument_frame(tables: list[pa.Table]) -> pd.DataFrame:
    """Tables of different signatures are joined by column name."""
    chunks: dict[str, list[pa.Array]] = {n: [] for table in tables for n in table.column_names}
    for table in tables:
        present = set(table.column_names)
        for name, column in chunks.items():
            column.extend(table[name].chunks if name in present else [pa.nulls(len(table))])
    frame = pd.DataFrame({name: to_series(column) for name, column in chunks.items()}, copy=False)
    return (
        frame if frame["id"].is_monotonic_increasing else frame.sort_values("id", ignore_index=True)
    )


def process_frame(processes: list[Process]) -> pd.DataFrame:
    frame = pd.DataFrame(
        {
            name: pd.Series([getattr(process, name) for process in processes], dtype=dtype)
            for name, dtype in PROCESS_COLUMNS.items()
        }
    )
    frame.insert(0, "process", np.arange(len(frame), dtype=np.int32))
    return frame.assign(exited=frame["end_ns"].notna())
