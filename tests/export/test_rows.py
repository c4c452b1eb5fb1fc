"""Rows that are put together from columns, against joining each row's bytes in a loop."""

import csv
import io
import itertools
import random
import re

import numpy as np
import pyarrow as pa
import pytest

from urtrace.export import scalars
from urtrace.export.columns import BYTES, FEW, Coded, coded_if_repeating, glue, scatter
from urtrace.export.files.csv import CsvWriter
from urtrace.export.pieces import fold, grouped, select, sizes
from urtrace.export.rows import join, join_in_blocks, join_whole


def plain_piece(chance, rows):
    """A piece, and the bytes that it gives each row."""
    if chance.random() < 0.4:
        text = chance.choice(["", ", ", "é"])
        return chance.choice([text, text.encode()]), [text.encode()] * rows
    count = chance.choice([1, 2, 5, 40, 3000])
    values = [chance.choice([None, b"", b"%d" % n, b"x" * (n % 50)]) for n in range(count)]
    codes = chance.choices(range(count), k=rows)
    width = chance.choice([np.min_scalar_type(-count), np.int32, np.int64])
    column = Coded(pa.array(values, BYTES), np.array(codes, width))
    return column, [values[code] or b"" for code in codes]


def grouped_piece(chance, rows):
    labels, expected, parts = np.array(chance.choices(range(4), k=rows)), [b""] * rows, []
    for label in range(3):  # the rows of the last are in no group
        where = np.flatnonzero(labels == label)
        own = [plain_piece(chance, len(where)) for _ in range(chance.randrange(4))]
        parts.append((where, [piece for piece, _ in own]))
        for at, row in enumerate(where):
            expected[row] = b"".join(texts[at] for _, texts in own)
    return grouped(parts), expected


@pytest.mark.parametrize("rows", [0, 1, 70, 9000])
@pytest.mark.parametrize("seed", range(12))
def test_pieces_give_each_rows_bytes(seed, rows):
    chance = random.Random(seed)
    makers = chance.choices([plain_piece, grouped_piece], [3, 1], k=chance.randrange(9))
    made = [make(chance, rows) for make in makers]
    pieces = [piece for piece, _ in made]
    expected = [b"".join(texts[row] for _, texts in made) for row in range(rows)]
    assert join(pieces, rows).plain().to_pylist() == expected
    assert join_whole(pieces, rows).to_pylist() == expected
    assert [row for block in join_in_blocks(pieces, rows) for row in block.to_pylist()] == expected
    assert sizes(fold(pieces, rows), rows).tolist() == list(map(len, expected))
    some = np.arange(rows)[::7]
    chosen = join_whole([select(piece, some) for piece in pieces], len(some))
    assert chosen.to_pylist() == expected[::7]


@pytest.mark.parametrize("count", [60, 140])
def test_narrow_codes_do_not_wrap(count):
    rows = np.arange(20_000)
    narrow = pa.DictionaryArray.from_arrays(pa.array(rows % 4, pa.int8()), pa.array("abcd", BYTES))
    wide = Coded(pa.array(map(str, range(count)), BYTES), rows % count)
    expected = [f"{'abcd'[row % 4]}{row % count}".encode() for row in rows]
    for first in coded_if_repeating(narrow), Coded(narrow.dictionary, narrow.indices.to_numpy()):
        assert join_whole([first, wide], len(rows)).to_pylist() == expected
        both = scatter([(rows, wide), (rows, first)], len(rows))
        assert both.plain().to_pylist() == narrow.to_pylist()


@pytest.mark.parametrize("count", [FEW, FEW + 1, 3000])
def test_few_values_are_written_as_many_are(count):
    numbers = [None, 0, 2**64 - 1, *range(1, count - 2)]
    words = pa.array(numbers, pa.uint64())
    decimal = [n if n is None else str(n).encode() for n in numbers]
    assert scalars.decimal(words).to_pylist() == decimal
    assert scalars.address(words).to_pylist() == [hex(n).encode() if n else None for n in numbers]
    framed = glue("<", "", scalars.decimal(words), b">").to_pylist()
    assert framed == [text and b"<" + text + b">" for text in decimal]


def test_a_text_is_guarded_in_csv_whatever_stands_beside_it():
    class Origin:
        origin = 0

    def cell(text, *others):
        file = io.BytesIO()
        table = pa.table({"name": [text, *others]})
        CsvWriter(file, table.schema, Origin).write(table)
        return list(csv.reader(io.StringIO(file.getvalue().decode())))[1][0]

    starts = ["a", "_", "é", "[", "/", "=", " ", "TRUE", "false", "May", "\u017fep", "decoy", "ma"]
    texts = [start + end for start, end in itertools.product(starts, ["", " 1", "#1"])]
    alone = [cell(text) for text in texts]
    assert alone == [cell(text, "=1") for text in texts]
    guarded = [text[1:] for text in alone if text.startswith("'")]
    assert {"=", "TRUE", "false", "May 1", "\u017fep 1"} <= set(guarded)
    assert not [text for text in guarded if re.fullmatch(r"\w+#1", text)]
