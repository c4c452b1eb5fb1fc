"""A query's result as text, some rows at a time."""

from collections.abc import Iterator

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from urtrace.export import scalars
from urtrace.export.columns import BYTES, as_is, data_of
from urtrace.export.pieces import Piece
from urtrace.export.rows import join_in_blocks

_ROWS = 1 << 16
_WIDEST = 60  # a longer value pushes the rest of its own line to the right
_NUMBERS = ("int", "integer", "float", "double", "decimal")


def as_text(result: duckdb.DuckDBPyRelation) -> Iterator[memoryview]:
    """Columns are as wide as the first rows need."""
    right = [kind.id.endswith(_NUMBERS) for kind in result.types]
    heads = [scalars.bare(pa.array([name])) for name in result.columns]
    widths: list[int] = []
    for columns in _texts(result, "coalesce(#{}::VARCHAR, 'NULL')"):
        cells = [scalars.bare(column) for column in columns]
        if not widths:
            cells = [pa.concat_arrays(pair) for pair in zip(heads, cells, strict=True)]
            widths = [min(pc.max(pc.binary_length(c)).as_py(), _WIDEST) for c in cells]
            widths[-1] *= right[-1]
        pieces: list[Piece] = []
        for column, width, is_right in zip(cells, widths, right, strict=True):
            pad = pc.utf8_lpad if is_right else pc.utf8_rpad
            pieces += ["  ", as_is(pad(column.view(pa.large_string()), width).view(BYTES))]
        yield from map(data_of, join_in_blocks([*pieces[1:], "\n"], len(cells[0])))


def as_json(result: duckdb.DuckDBPyRelation) -> Iterator[memoryview]:
    keys = [scalars.quote(name) for name in result.columns]
    # JSON has no NaN or infinity.
    forms = [
        "CASE WHEN isfinite(#{0}) THEN #{0} END" if kind.id in ("float", "double") else "#{0}"
        for kind in result.types
    ]
    for columns in _texts(result, *(f"coalesce(to_json({f})::VARCHAR, 'null')" for f in forms)):
        pieces: list[Piece] = []
        for key, column in zip(keys, columns, strict=True):
            pieces += [",", f"{key}:", as_is(scalars.bare(column))]
        yield from map(data_of, join_in_blocks(["{", *pieces[1:], "}\n"], len(columns[0])))


def _texts(result: duckdb.DuckDBPyRelation, *forms: str) -> Iterator[list[pa.Array]]:
    """At least one batch of columns, each through its form or through the only one."""
    count = len(result.columns)
    shown = (f"{forms[n % len(forms)].format(n + 1)} AS c{n}" for n in range(count))
    batch = None
    for batch in result.select(", ".join(shown)).to_arrow_reader(_ROWS):
        yield batch.columns
    if batch is None:
        yield [pa.array([], pa.string())] * count
