"""Writes the selected part of a trace in one of the formats."""

import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO

from urtrace.export.files import chrome, perfetto
from urtrace.export.files.csv import CsvWriter, with_quotes_doubled
from urtrace.export.files.parquet import ParquetWriter
from urtrace.export.files.selection import Selected
from urtrace.export.files.tables import NAMES, tables
from urtrace.export.new_files import STDOUT, new_directory, new_file

_TIMELINES = {"perfetto": perfetto.write, "chrome": chrome.write}
_WRITERS: dict[str, type[ParquetWriter | CsvWriter]] = {"parquet": ParquetWriter, "csv": CsvWriter}


def export(selected: Selected, form: str, path: str, table: str | None = None) -> None:
    """Parquet and CSV are a directory of tables, unless one table or one file is asked for."""
    if form in _TIMELINES:
        with new_file(path) as file:
            _TIMELINES[form](selected, file)
    elif table or path == STDOUT or path.lower().endswith(f".{form}"):
        _one_table(selected, form, path, table or "calls")
    else:
        with new_directory(path) as folder, contextlib.ExitStack() as stack:
            files = {n: stack.enter_context(open(folder / f"{n}.{form}", "wb")) for n in NAMES}
            _write(selected, form, NAMES, files.get)


def _one_table(selected: Selected, form: str, path: str, table: str) -> None:
    with contextlib.ExitStack() as stack:
        file = stack.enter_context(new_file(path))

        def file_for(name: str) -> BinaryIO | None:
            if name == table:
                return file
            if form == "csv" and path != STDOUT and selected.losses:  # CSV has no place for notes
                return stack.enter_context(new_file(Path(path).with_suffix(".losses.csv")))
            return None

        _write(selected, form, list({table, "losses"}), file_for)


def _write(
    selected: Selected, form: str, names: Sequence[str], file_for: Callable[[str], BinaryIO | None]
) -> None:
    writers: dict[str, ParquetWriter | CsvWriter] = {}
    with contextlib.ExitStack() as stack:
        for name, rows in tables(selected, names, with_quotes_doubled if form == "csv" else None):
            if name not in writers and (file := file_for(name)):
                writers[name] = _WRITERS[form](file, rows.schema, selected)
                stack.callback(writers[name].close)
            if name in writers:
                writers[name].write(rows)
                selected.rows[name] += len(rows)
