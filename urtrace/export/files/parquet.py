"""A table as a Parquet file."""

import json
from typing import BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from urtrace.export.files.selection import Selected

_LEAST_ROWS = 1 << 16  # of a row group
_RISING = ("id", "call", "parent", "start_ns", "end_ns", "queued_ns", "time_ns")


class ParquetWriter:
    def __init__(self, file: BinaryIO, schema: pa.Schema, selected: Selected) -> None:
        rising = [name for name in schema.names if name in _RISING]
        self._writer = pq.ParquetWriter(
            file,
            schema,
            compression="zstd",
            use_dictionary=[name for name in schema.names if name not in (*rising, "args")],
            column_encoding=dict.fromkeys(rising, "DELTA_BINARY_PACKED"),
            write_statistics=[name for name in schema.names if name != "args"],
        )
        self._selected = selected
        self._waiting: list[pa.Table] = []

    def write(self, table: pa.Table) -> None:
        self._waiting += [table] if len(table) else []
        if sum(map(len, self._waiting)) >= _LEAST_ROWS:
            self._flush()

    def close(self) -> None:
        self._flush()
        about = self._selected.description() | {"losses": self._selected.losses}
        self._writer.add_key_value_metadata({"urtrace": json.dumps(about)})
        self._writer.close()

    def _flush(self) -> None:
        if self._waiting:
            self._writer.write_table(pa.concat_tables(self._waiting).unify_dictionaries())
        self._waiting = []
