import pytest

import urtrace
from tests.collector.programs import lost, markers, on_stand_in, traced_like_bare, unreturned
from tests.support import run


def record(tmp_path, case):
    made = int(run([on_stand_in("awkward.c"), case], tmp_path / "t", way="preload").stdout)
    trace = urtrace.open(tmp_path / "t")
    assert (markers(trace), lost(trace)) == (made, 0)
    return trace


def parents_of_markers(trace):
    calls = trace.calls.set_index("id")
    parents = calls["parent"][calls["function"] == "clGetPlatformInfo"]
    return set(parents.map(calls["function"].astype(str)).fillna("none"))


@pytest.mark.parametrize(
    "case",
    [
        "constructor", "destructor", "teardown", "small_stack", "cancelled", "fiber", "signals",
        "signals_on_own_stack", "deep", "migrating_fiber", "fork",
    ],
)  # fmt: skip
def test_every_call_is_recorded_and_returns(tmp_path, case):
    trace = record(tmp_path, case)
    assert markers(trace) > 0
    assert unreturned(trace) == []


@pytest.mark.parametrize(
    ("case", "left", "parents"),
    [
        ("nested", 0, {"clFinish"}),
        ("longjmp", 300, {"none"}),
        ("longjmp_at_every_depth", 300, {"none"}),
        ("longjmp_nested", 1, {"clFinish"}),
        ("thread_exit", 1, {"none"}),
        ("migrating_fiber", 0, {"none"}),
        ("exit", 1, set()),
    ],
)
def test_a_call_that_was_left_encloses_nothing(tmp_path, case, left, parents):
    trace = record(tmp_path, case)
    assert unreturned(trace) == ["clFlush"] * left
    assert parents_of_markers(trace) == parents


def test_an_exception_passes_through_a_call(tmp_path):
    trace = traced_like_bare([on_stand_in("throwing.cpp", compiler="c++")], tmp_path / "t")
    assert (unreturned(trace), parents_of_markers(trace)) == (["clFlush"], {"none"})
