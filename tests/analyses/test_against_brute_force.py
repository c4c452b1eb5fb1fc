"""The vectorised algorithms, against loops that are plainly right."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import urtrace
from tests.support import compile_c, run, runtimes
from urtrace.analysis import coverage
from urtrace.analysis.batch import batches
from urtrace.analysis.memory import memory_table
from urtrace.analysis.pointers import pointer_table
from urtrace.analysis.scan import scans


def covering(spans):
    found = coverage.Coverage(least_gap=2)
    for start, length in spans:
        found.add(coverage.Intervals(*np.array([[start], [start + length], [start]])))
    return found


def check(found, spans):
    busy = sorted({time for start, length in spans for time in range(start, start + length)})
    gaps = [(a + 1, b) for a, b in pairwise(busy) if b - a > 2]
    assert found.covered() == len(busy)
    assert list(zip(*found.gaps()[:2], strict=True)) == gaps


@given(st.lists(st.tuples(st.integers(0, 200), st.integers(1, 12))))
def test_coverage(spans):
    check(covering(spans), spans)


def test_coverage_that_drops_old_intervals(monkeypatch):
    monkeypatch.setattr(coverage, "KEPT", 4)
    spans = [((n ^ 1) * 7, 1 + n % 9) for n in range(300)]
    check(covering(spans), spans)


@pytest.mark.parametrize("size", [1, 1 << 20])
def test_pointers_and_live_bytes_where_memory_is_reused(tmp_path, size):
    pocl = runtimes.pocl()
    program = compile_c(Path(__file__).with_name("allocator.c"), *pocl.flags)
    printed = run([program], tmp_path, env=pocl.env).stdout
    offsets, sizes, live = np.array(printed.split(), int).reshape(-1, 3).T.tolist()
    found = pointer_table(scans(batches(tmp_path, size=size)))
    assert found["offset"].to_pylist() == offsets
    assert list(urtrace.open(tmp_path).handles["bytes"][found["allocation"].to_numpy()]) == sizes
    memory = memory_table(scans(batches(tmp_path, size=size))).to_pandas()
    assert list(memory.query("change > 0")["live_bytes"]) == live
