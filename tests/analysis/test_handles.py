import pandas as pd
import pytest

from tests.read.scenes import record
from urtrace.analysis.batch import batches
from urtrace.analysis.handles import ObjectTables


def by_size(trace):
    return trace.handles.dropna(subset="bytes").set_index("bytes")


def test_references_decide_the_release(tmp_path):
    trace, _ = record(tmp_path / "t", "lifetimes")
    handles = by_size(trace)
    assert handles["released_by"][1] == trace.args("clReleaseMemObject")["id"][1]
    assert handles["released_by"][5] == trace.args("clSVMFree")["id"][0]
    assert list(trace.handles.query("leaked")["bytes"]) == [2]


def test_a_root_device_and_what_a_child_inherits_are_not_leaks(tmp_path):
    trace, _ = record(tmp_path / "t", "lifetimes")
    found = trace.handles[trace.handles["created_by"].isna()]
    assert list(found["name"]) == ["platform#1", "device#1", "context#2"]
    assert list(found["process"]) == [0, 0, 1]
    assert list(found["leaked"]) == [False] * 3


@pytest.mark.parametrize("retained_again", [0, 1])
def test_an_object_that_another_keeps_alive_keeps_its_name(tmp_path, retained_again):
    trace, _ = record(tmp_path / "t", "lifetimes", retained_again)
    parent = by_size(trace).loc[300]
    assert trace.args("clGetMemObjectInfo")["param_value"][0] == parent["name"]
    assert parent["leaked"] == pd.isna(parent["released_by"]) == retained_again


def test_a_killed_process_has_no_known_leaks(tmp_path):
    trace, _ = record(tmp_path / "t", "killed")
    assert by_size(trace)["leaked"].to_dict() == {1: False, 2: None, 300: False, 5: False}


def test_hidden_calls_name_handles_and_invent_no_leaks(tmp_path):
    trace, _ = record(tmp_path / "t", "threads", 5, URTRACE_FILTER="clGetMemObjectInfo")
    info = trace.args("clGetMemObjectInfo")
    assert list(info["id"]) == list(trace.calls["id"]) == list(range(20))
    assert list(by_size(trace)["name"][info["param_value"]]) == list(info["memobj"])
    assert not trace.handles["leaked"].any()
    assert pd.isna(by_size(trace)["leaked"].iloc[-1])


def test_addresses_that_threads_reuse_are_new_handles_at_any_batch_size(tmp_path):
    trace, _ = record(tmp_path / "t", "threads", 8000)
    handles = by_size(trace)
    assert handles["address"].nunique() < len(handles) == 32_000
    assert list(handles["name"]) == [f"buffer#{n}" for n in range(1, 32_001)]
    info = trace.args("clGetMemObjectInfo")
    assert list(handles["name"][info["param_value"]]) == list(info["memobj"])
    threads = [list(trace.calls["tid"][handles[end]]) for end in ("created_by", "released_by")]
    assert threads[0] == threads[1]
    small, whole = (ObjectTables(batches(trace.path, size=size)).handles() for size in (1, 1 << 20))
    assert small.to_pylist() == whole.to_pylist()


def test_a_callback_can_see_an_object_before_the_call_that_creates_it_returns(tmp_path):
    trace, _ = record(tmp_path / "t", "link")
    linked = trace.args("clLinkProgram")["return"][0]
    assert trace.args("clRetainProgram")["program"][0] == linked == "program#2"
    programs = trace.handles.query("kind == 'program'")
    assert list(programs["released_by"].dropna()) == [trace.args("clReleaseProgram")["id"][1]]
