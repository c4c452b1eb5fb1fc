import json
import re
import shutil
from collections import defaultdict
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import urtrace
from tests.files.timelines import READERS
from tests.files.traces import AWKWARD, HOSTILE, STEPS
from urtrace.export.files.export import export
from urtrace.export.files.lanes import Lanes
from urtrace.export.files.selection import Selected, Selection
from urtrace.read.source import Source

CALLS, WORK = ("ur", "opencl"), ("kernel", "copy", "fill")


@pytest.fixture(params=READERS)
def exported(request, tmp_path_factory):
    def exported(trace, *selection, batch_size=1 << 17):
        path = tmp_path_factory.mktemp("timeline") / "file"
        selected = Selected(Source(trace), Selection(*selection), batch_size=batch_size)
        export(selected, request.param, str(path))
        return READERS[request.param](path.read_bytes())

    return exported


def origin(trace):
    return int(trace.processes["start_ns"].min())


def spans(table, trace, name):
    start = table["start_ns"] - origin(trace)
    end = (
        start + table["duration_ns"] if "duration_ns" in table else table["end_ns"] - origin(trace)
    )
    return sorted(zip(table[name], start, end, strict=True))


def shown(slices):
    return sorted((s.name, s.start, s.end) for s in slices)


@pytest.mark.parametrize("name", ["heat", "busy", "hostile"])
def test_every_call_and_command_is_there_to_the_nanosecond(exported, request, name):
    trace = urtrace.open(request.getfixturevalue(name))
    timeline = exported(trace.path)
    assert shown(timeline.of(*CALLS)) == spans(trace.calls, trace, "function")
    assert shown(timeline.of(*WORK)) == spans(trace.commands, trace, "name")
    assert len(timeline.flows) == len(trace.commands) > 0
    for call, work in timeline.flows:
        assert call.args["call id"] == work.args["call id"]
        assert "Enqueue" in call.name
        assert "queue#" in work.place[1]
    assert not timeline.of("loss")


def test_small_batches_lose_nothing_and_leave_no_overlap(exported, hostile, busy):
    for trace in map(urtrace.open, (hostile, busy)):
        timeline = exported(trace.path, batch_size=16)
        assert shown(timeline.of(*CALLS)) == spans(trace.calls, trace, "function")
        assert len(timeline.flows) == len(timeline.of(*WORK)) == 5 * STEPS
        assert len(timeline.of("range")) == len(trace.ranges)
        tracks = defaultdict(list)
        for s in timeline.of(*WORK, "range"):
            tracks[s.track].append((s.start, s.end))
        assert all(a[1] <= b[0] for own in tracks.values() for a, b in pairwise(sorted(own)))


def test_arguments_results_and_sites(exported, busy):
    timeline = exported(busy)
    good, bad, *_ = (s.args for s in timeline.slices if s.name == "clCreateBuffer")
    assert (good["size"], good["return"], good["call result"]) == (64, "buffer#1", "CL_SUCCESS")
    assert "call failed" not in good
    assert (int(bad["size"]), bad["call failed"]) == (2**64 - 1, True)
    assert bad["call result"] == "CL_INVALID_BUFFER_SIZE"
    assert good["call site"].startswith("busy.c:")
    launch, kernel = timeline.flows[0]
    assert launch.args["kernel name"] == kernel.name == "bump"
    assert str(launch.args["global_work_size"]) == str(kernel.args["global_size"]) == "[7]"
    assert {s.args["bytes"] for s in timeline.of("copy")} == {4}


def test_a_ur_call_names_its_inner_handles(exported, heat):
    launch = next(s for s in exported(heat).slices if s.name.startswith("urEnqueueKernelLaunch"))
    assert re.search(r"queue#\d+ = cl_command_queue queue#\d+", launch.args["inner handles"])


def test_crossing_ranges_keep_their_times_and_names(exported, busy, hostile):
    trace, found = urtrace.open(busy), exported(busy).of("range")
    assert sorted(s[1:] for s in shown(found)) == sorted(
        s[1:] for s in spans(trace.ranges, trace, "name")
    )
    escaped = {json.dumps(n, ensure_ascii=False)[1:-1].replace('\\"', '"') for n in AWKWARD}
    assert {s.name for s in found} == {"step", *escaped}
    assert {s.name for s in exported(hostile).of("kernel")} == {HOSTILE}


def test_counters(exported, busy):
    trace, counters = urtrace.open(busy), exported(busy, batch_size=16).counters
    [memory] = (samples for name, samples in counters.items() if name.startswith("memory"))
    live = [64 + 1000 * n for n in range(STEPS + 1)]
    assert [value for _, value in memory] == [*live, 1000 * STEPS]
    counters = exported(busy).counters
    for (device, queue), own in trace.queue_depth().groupby(["device", "queue_name"]):
        expected = dict(zip(own["time_ns"] - origin(trace), own["depth"], strict=True))
        assert dict(counters[f"{device} {queue} depth"]) == expected


def test_a_window_keeps_what_overlaps_it(exported, busy):
    trace = urtrace.open(busy)
    steps = trace.ranges.query("name == 'step'")["start_ns"].to_numpy() - origin(trace)
    start, end = int(steps[3]), int(steps[5])
    timeline = exported(busy, start, end, batch_size=16)
    calls = [s for s in spans(trace.calls, trace, "function") if s[1] <= end and s[2] >= start]
    assert shown(timeline.of(*CALLS)) == calls
    assert len(calls) == 2 * 7
    assert len(timeline.flows) == len(timeline.of(*WORK)) == 2 * 5
    assert len(timeline.of("range")) == len(AWKWARD) + 3
    [memory] = (samples for name, samples in timeline.counters.items() if name.startswith("memory"))
    assert [value for _, value in memory] == [3064, 4064, 5064]


def test_work_whose_call_is_outside_the_window_has_no_arrow(exported, heat):
    trace = urtrace.open(heat)
    work = trace.commands.join(trace.calls["duration_ns"], "call")
    late = work[work["end_ns"] > work["queued_ns"] + work["duration_ns"]].iloc[0]
    timeline = exported(heat, *[int(late["end_ns"] - origin(trace))] * 2)
    assert late["call"] in [s.args["call id"] for s in timeline.of(*WORK)]
    assert late["call"] not in [work.args["call id"] for _, work in timeline.flows]


def test_a_filter_takes_whole_names_of_functions_and_kernels(exported, busy, heat):
    by_kernel = exported(busy, None, None, re.compile("bump|clFinish|clCreate"))
    assert {s.name for s in by_kernel.of(*CALLS, *WORK)} == {"bump", "clFinish"}
    inner = exported(heat, None, None, re.compile("clEnqueueNDRangeKernel"), batch_size=100)
    launches = urtrace.open(heat).commands.query("kind == 'kernel'")
    assert len(inner.of(*CALLS)) == len(inner.of(*WORK)) == len(inner.flows) == len(launches)


def test_losses_are_on_the_timeline_even_outside_the_window(exported, lossy):
    losses = urtrace.open(lossy).losses
    found = exported(lossy, 0, 1).of("loss")
    assert {s.name for s in found} == {f"lost: {c}: {n}" for c, n in losses.to_numpy()} != set()
    assert "incomplete" in found[0].place[0]


def test_a_call_that_never_returned_stays_open(exported, crashed):
    [last] = (s for s in exported(crashed).of(*CALLS) if s.end is None)
    assert (last.name, last.args["call state"]) == ("clWaitForEvents", "never returned")


def test_an_empty_trace_is_an_empty_timeline(exported, empty):
    assert not exported(empty).slices


def test_equal_pids_of_two_hosts_stay_apart(exported, busy, tmp_path):
    both = shutil.copytree(busy, tmp_path / "both")
    for folder in ("processes", "calls", "live"):
        for file in list((both / folder).iterdir()):
            shutil.copy(file, file.with_name(f"other{file.name}"))
    calls = exported(both).of(*CALLS)
    assert len({s.track for s in calls}) == 2
    assert shown(calls) == sorted(2 * shown(exported(busy).of(*CALLS)))


@given(st.lists(st.lists(st.tuples(st.integers(0, 40), st.integers(0, 12)), min_size=1)))
def test_lanes_hold_no_overlap_and_are_as_few_as_can_be(batches):
    lanes, taken = Lanes(), set()
    for number, batch in enumerate(batches):
        start, length = np.array(batch).T
        assigned = lanes.assign(start, start + length)
        cells = [
            (lane, time)
            for lane, (first, count) in zip(assigned.tolist(), batch, strict=True)
            for time in range(first, first + max(count, 1))
        ]
        assert len(taken | set(cells)) == len(taken) + len(cells)
        taken |= set(cells)
        if not number:
            assert assigned.max() + 1 == np.bincount([time for _, time in cells]).max()
