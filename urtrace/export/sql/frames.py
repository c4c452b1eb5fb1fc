"""A query's result as a pandas table."""

import warnings
from collections.abc import Sequence

import pandas as pd
import pyarrow as pa

from urtrace.analysis import room
from urtrace.analysis.pandas_values import to_frame
from urtrace.errors import UrtraceWarning
from urtrace.export.sql.database import query
from urtrace.read.source import Source


def result_of(source: Source, text: str, parameters: Sequence[object]) -> pd.DataFrame:
    with query(source, text, parameters) as (result, losses):
        if result is None:
            return pd.DataFrame()
        reader = result.to_arrow_reader()
        table = pa.Table.from_batches(room.watched(reader), reader.schema)
    if losses:
        lost = ", ".join(f"{cause}: {count}" for cause, count in losses.items())
        warnings.warn(f"not in the trace: {lost}", UrtraceWarning, stacklevel=3)
    # Names can repeat, as in a join.
    numbered = pa.table({str(at): _plain(column) for at, column in enumerate(table.columns)})
    return to_frame(numbered).set_axis(table.column_names, axis="columns")


def _plain(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """DuckDB sums integers in 128 bits, which Arrow takes for decimals."""
    if not pa.types.is_decimal(column.type):
        return column
    try:
        return column.cast(pa.float64() if column.type.scale else pa.int64())
    except pa.ArrowInvalid:
        return column
