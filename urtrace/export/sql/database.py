"""Runs a query on DuckDB."""

import contextlib
import re
import tempfile
from collections.abc import Iterator, Sequence
from typing import Any

import duckdb

from urtrace.errors import UrtraceError
from urtrace.export.sql.tables import READERS, Passes, Streamed
from urtrace.read.source import Source

_SETTINGS = {
    "memory_limit": "1GB",  # joins, sorts and groups go to disk beyond it
    "autoinstall_known_extensions": False,  # that would download them
    "python_enable_replacements": False,  # a table is never one of our local variables
}
_LISTS_TABLES = {"show", "tables", "information_schema", "duckdb_views", "duckdb_columns"}


@contextlib.contextmanager
def query(
    source: Source, text: str, parameters: Sequence[Any] = ()
) -> Iterator[tuple[duckdb.DuckDBPyRelation | None, dict[str, int]]]:
    """The result of the last statement, if it has one, and the losses that reading has met."""
    passes = Passes(source)
    errors: list[BaseException] = []
    words = set(re.findall(r"\w+", text.lower()))
    with (
        tempfile.TemporaryDirectory(prefix="urtrace-") as spill,
        duckdb.connect() as connection,
    ):
        for setting, value in (_SETTINGS | {"temp_directory": spill}).items():
            connection.execute(f"SET {setting} = ?", [value])
        for name in READERS.keys() if words & _LISTS_TABLES else READERS.keys() & words:
            connection.register(name, Streamed(passes, name, errors.append))
        try:
            yield connection.sql(text, params=parameters or None), passes.losses
        except (duckdb.Error, OSError) as error:
            if errors:
                raise errors[0] from None
            if isinstance(error, BrokenPipeError):
                raise
            raise UrtraceError(_one_line(error)) from None


def _one_line(error: Exception) -> str:
    if isinstance(error, duckdb.CatalogException) and "Table with name" in str(error):
        return f"{str(error).splitlines()[0]} The tables are {', '.join(READERS)}."
    if isinstance(error, duckdb.OutOfMemoryException):
        return "the query needs more memory: begin it with SET memory_limit = '8GB';"
    return " ".join(str(error).partition("\nLINE ")[0].split())
