"""Named tuples as an Arrow table."""

import typing
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

_TYPES = {int: pa.int64(), float: pa.float64(), str: pa.string()}


def table_of(row_type: type, rows: Sequence[tuple[Any, ...]]) -> pa.Table:
    """Columns have the types of the tuple's fields, even when there are no rows."""
    fields, columns = [], []
    for at, (name, hint) in enumerate(typing.get_type_hints(row_type).items()):
        plain, *optional = typing.get_args(hint) or [hint]
        fields.append(pa.field(name, _TYPES[plain], nullable=bool(optional)))
        columns.append(pa.array([row[at] for row in rows], _TYPES[plain]))
    return pa.Table.from_arrays(columns, schema=pa.schema(fields))
