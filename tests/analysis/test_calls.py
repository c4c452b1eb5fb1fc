import os
import time

import pyarrow as pa
import pytest

from tests.read.scenes import losses, record, scene_command
from urtrace.analysis.batch import batches


def test_calls_are_in_start_order_on_the_wall_clock(tmp_path):
    before = time.time_ns()
    trace, _ = record(tmp_path / "t", "threads", 3000)
    calls = trace.calls
    assert list(calls["id"]) == list(range(4 + 4 * 3000 * 3))
    assert calls["start_ns"].is_monotonic_increasing
    assert before < calls["start_ns"].min() < calls["start_ns"].max() < time.time_ns()
    assert calls["tid"].nunique() == 5
    assert set(calls["result"]) == {"CL_SUCCESS"}
    assert calls["duration_ns"].dtype == calls["parent"].dtype == "Int64"
    assert losses(trace) == {}


@pytest.mark.parametrize("size", [1, 1 << 20])
def test_calls_nest_across_chunks_and_batches(tmp_path, size):
    trace, _ = record(tmp_path / "t", "callbacks", 7000)
    calls = pa.concat_tables(b.calls for b in batches(trace.path, size=size)).to_pandas()
    markers = calls[calls["function"] == "clGetPlatformInfo"]
    assert set(markers["depth"]) == {2}
    assert list(markers["parent"].value_counts()) == [7000] * 3
    callbacks = calls.loc[markers["parent"].unique()]
    assert set(calls["function"][callbacks["parent"]]) == {"clReleaseMemObject"}
    inner = calls.dropna(subset="parent")
    outer = calls.loc[inner["parent"]]
    ends = [(side["start_ns"] + side["duration_ns"]).to_numpy() for side in (inner, outer)]
    assert (ends[0] <= ends[1]).all()


def test_a_callback_is_tied_to_the_call_with_its_handle_and_data(tmp_path):
    trace, _ = record(tmp_path / "t", "callbacks")
    registered = trace.args("clSetMemObjectDestructorCallback").set_index("id")
    callbacks = trace.calls.dropna(subset="registered_by")
    [name] = set(callbacks["function"])
    seen = trace.args(name).iloc[:, -2:].to_numpy().tolist()
    assert sorted(seen) == [["buffer#1", 10], ["buffer#1", 11], ["buffer#2", 10]]
    tied = registered.loc[callbacks["registered_by"], ["memobj", "user_data"]]
    assert tied.to_numpy().tolist() == seen


def test_ranges_pair_by_name_and_are_not_calls(tmp_path):
    trace, _ = record(tmp_path / "t", "ranges")
    markers = trace.calls["start_ns"][trace.args("clGetPlatformInfo")["id"]].to_numpy()
    finished = trace.ranges.dropna()
    inside = [
        [n for n, at in enumerate(markers, 1) if start <= at <= start + duration]
        for start, duration in zip(finished["start_ns"], finished["duration_ns"], strict=True)
    ]
    assert list(trace.ranges["name"]) == ["step", "step", "crossing", "unfinished"]
    assert inside == [[1, 2, 3], [2], [2, 3]]
    assert set(trace.calls["api"].cat.categories) == {"opencl"}
    assert list(trace.calls["id"]) == list(range(7))


def test_an_end_alone_is_no_range(tmp_path):
    ranges = record(tmp_path / "t", "ranges", 1)[0].ranges
    assert ranges.empty
    assert ranges["start_ns"].dtype == "int64"


def test_processes(tmp_path):
    trace, _ = record(tmp_path / "t", "killed", 10, PMI_RANK="3")
    parent, child = trace.processes.to_dict("records")
    assert parent["command"] == [str(word) for word in scene_command("killed", 10)]
    assert (parent["host"], parent["rank"]) == (os.uname().nodename, 3)
    assert child["parent_pid"] == parent["pid"]
    assert (parent["exited"], parent["running"], child["exited"]) == (False, False, True)
    assert list(parent["releases"]) == ["opencl"]
    assert list(trace.calls.groupby("process")["pid"].first()) == [parent["pid"], child["pid"]]
    assert list(trace.args("clGetPlatformInfo")["param_value_size"]) == list(range(10))


def test_the_flight_recorder_names_what_it_overwrote(tmp_path):
    trace, _ = record(tmp_path / "t", "markers", 300_000, URTRACE_LAST="2M")
    assert losses(trace) == {"calls overwritten by the flight recorder": 300_004 - len(trace.calls)}
    assert trace.args("clGetPlatformInfo")["param_value_size"].iloc[-1] == 299_999
