"""A table as CSV, in which text stays text in a spreadsheet."""

from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from urtrace.analysis.ahead import read_ahead
from urtrace.export import scalars
from urtrace.export.columns import (
    BYTES,
    Coded,
    as_is,
    coded,
    coded_if_repeating,
    data_of,
    flat,
    glue,
    numbers,
    present,
)
from urtrace.export.files.selection import Selected
from urtrace.export.pieces import Piece, Plain
from urtrace.export.rows import join, join_in_blocks
from urtrace.export.values import Json
from urtrace.read.arrays import divided

_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
# What a spreadsheet may take for a formula, a number, a date, an error or a truth value.
_NOT_TEXT = rf"(?i)^([^\pL_/\[{{]|(true|false)\s*$|{_MONTH}[-/., ]*\d[-/.,: \d]*$)"
_BEGINNING, _DOUBTFUL_BEGINNING = 3, rf"(?i)^([^a-z_]|.[^!-~]|..[^!-~]|tru|fal|{_MONTH})"
_TIMES = ("start_ns", "time_ns")
_THOUSAND = pa.array([f"{n:03}" for n in range(1000)], BYTES)


class CsvWriter:
    def __init__(self, file: BinaryIO, schema: pa.Schema, selected: Selected) -> None:
        self._file, self._origin = file, selected.origin
        # A spreadsheet keeps 15 digits, and nanoseconds from the epoch have 19.
        self._time = next((name for name in _TIMES if name in schema.names), None)
        names = [*schema.names, *([self._time.replace("_ns", "_s")] if self._time else [])]
        file.write(",".join(names).encode() + b"\r\n")

    def write(self, table: pa.Table) -> None:
        if not len(table):
            return
        pieces: list[Piece] = []
        for name in table.column_names:
            column = flat(table[name])
            # JSON begins with a brace and has no control characters. Its quotes come doubled.
            is_json = name == "args"
            pieces += (
                [',"', as_is(column.view(BYTES)), '"'] if is_json else [",", _cells(name, column)]
            )
        if self._time:
            pieces += [",", *self._seconds(table[self._time])]
        blocks = join_in_blocks([*pieces[1:], "\r\n"], len(table))
        self._file.writelines(map(data_of, read_ahead(blocks)))

    def close(self) -> None:
        self._file.flush()

    def _seconds(self, times: pa.ChunkedArray) -> list[Coded]:
        milli, nano = divided(np.maximum(numbers(times) - self._origin, 0), 10**6)
        whole = coded_if_repeating(pa.array(milli)).map(_milliseconds)
        pieces = [whole, *(Coded(_THOUSAND, digits) for digits in divided(nano, 1000))]
        return [piece.only(present(times)) for piece in pieces]


def _milliseconds(values: pa.Array) -> pa.Array:
    whole, rest = np.divmod(numbers(values), 1000)
    pieces: list[Piece] = [as_is(scalars.decimal(pa.array(whole))), ".", Coded(_THOUSAND, rest)]
    return join(pieces, len(values)).plain()


def _cells(name: str, column: pa.Array) -> Coded:
    if name == "address":
        return coded_if_repeating(column).map(scalars.address)
    if pa.types.is_list(column.type):
        return Json().render(column).map(_in_quotes)
    is_text = not pa.types.is_primitive(column.type)
    return coded_if_repeating(column).map(_texts if is_text else scalars.decimal)


def _texts(values: pa.Array) -> pa.Array:
    texts = scalars.bare(values)
    # Most of a column's texts begin alike, as names of handles do.
    beginnings = coded(pc.binary_slice(texts, 0, _BEGINNING)).map(_may_not_be_text)
    if beginnings.values.true_count:
        risky = pc.match_substring_regex(texts.view(pa.large_string()), _NOT_TEXT)
        texts = pc.if_else(risky, glue("'", texts), texts)
    return _in_quotes(texts)


def _may_not_be_text(beginnings: pa.Array) -> pa.Array:
    return pc.match_substring_regex(beginnings, _DOUBTFUL_BEGINNING)


def _in_quotes(texts: pa.Array) -> pa.Array:
    return glue('"', _doubled(texts), '"')


def with_quotes_doubled(piece: Plain) -> Plain:
    if isinstance(piece, Coded):
        return piece.map(_doubled)
    return piece.replace('"', '""') if isinstance(piece, str) else piece.replace(b'"', b'""')


def _doubled(texts: pa.Array) -> pa.Array:
    return pc.replace_substring(texts, '"', '""') if b'"' in bytes(data_of(texts)) else texts
