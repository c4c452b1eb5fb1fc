"""The analyses, against what the runtime told the program."""

import json

import pytest

import urtrace
from tests.analyses.work import MIB, record
from tests.coverage import hip
from tests.findings import scenes
from tests.support import run
from tests.support import urtrace as command

METHODS = (
    "findings by_function overhead by_kernel launch_latency transfers utilisation queue_depth"
    " memory peak_memory references pointers launch_arguments"
)


@pytest.fixture(scope="module")
def work(tmp_path_factory):
    return record(tmp_path_factory.mktemp("work"))


def test_reference_counts_are_the_runtimes(work):
    trace, printed = work
    counts = trace.references().query("name == 'buffer#1'")
    assert list(counts["references"]) == [*printed["references"], 0] == [1, 2, 3, 2, 1, 0]
    assert list(counts["change"]) == [1, 1, 1, -1, -1, -1]


def test_live_and_peak_bytes(work):
    trace, _ = work
    buffers = trace.memory().query("kind == 'buffer'")
    assert list(buffers["live_bytes"]) == [1000, 1000 + MIB, MIB, 0]  # a part has no bytes
    peaks = trace.peak_memory().set_index("kind")
    assert peaks["peak_bytes"].to_dict() == {"buffer": MIB + 1000, "svm": 4096}
    assert peaks["peak_ns"]["buffer"] == buffers["time_ns"].iloc[1]
    assert set(peaks["device"]) == set(trace.commands["device"])


def test_memory_seen_at_two_layers_counts_once(tmp_path):
    peaks = scenes.record(tmp_path, "ur", "leak").peak_memory().set_index("kind")
    assert peaks["peak_bytes"].to_dict() == {"buffer": 2000, "device": 1000, "shared": 300}
    assert peaks["final_bytes"].to_dict() == {"buffer": 0, "device": 0, "shared": 300}


def test_hip_memory_is_on_the_selected_device(tmp_path):
    peaks = scenes.record(tmp_path, "hip", "devices", URTRACE_MOCK="hip:2").peak_memory()
    rows = peaks[["device", "kind", "peak_bytes"]].to_numpy().tolist()
    assert rows == [["hip:0", "device", MIB], ["hip:1", "shared", 300]]


def test_each_launch_has_the_arguments_in_force(work):
    trace, _ = work
    by_index = dict(list(trace.launch_arguments().groupby("index")))
    assert list(by_index[0]["call"]) == list(trace.args("clEnqueueNDRangeKernel")["id"])
    assert list(by_index[0]["name"]) == ["buffer#2"] * 6
    assert list(by_index[1]["name"]) == ["allocation#1"] * 6
    assert list(by_index[1]["offset"]) == [0, 0, 256, 256, 512, 512]
    assert list(by_index[2]["value"]) == [(200_000).to_bytes(4, "little")] * 6


def test_a_hip_launch_has_its_arguments(tmp_path):
    program = hip.compile_kernels(*hip.TARGETS, hip.fake_runtime())
    run([program], tmp_path, env={"URTRACE_NO_DEVICE_TIMING": 1})
    saxpy, many, _ = (rows for _, rows in urtrace.open(tmp_path).launch_arguments().groupby("call"))
    assert list(saxpy["size"]) == [4, 8, 1, 16]
    assert (saxpy["name"][1], saxpy["offset"][1], saxpy["value"][2]) == ("allocation#1", 0, b"\xff")
    assert list(many["value"]) == [number.to_bytes(2, "little") for number in range(20)]


def test_pointers_have_their_allocation_and_offset(work):
    found = work[0].pointers()
    assert list(found["offset"]) == [0, 256, 512]
    assert set(zip(found["parameter"], found["name"], strict=True)) == {
        ("arg_value", "allocation#1")
    }


def test_kernel_and_transfer_times_are_the_runtimes(work):
    trace, printed = work
    [kernel], [copy] = trace.by_kernel().itertuples(), trace.transfers().itertuples()
    assert (kernel.name, kernel.launches, kernel.timed) == ("spin", 6, 6)
    assert kernel.total_ns == pytest.approx(sum(printed["kernel"]), rel=0.01)
    assert kernel.p50_ns == pytest.approx(sorted(printed["kernel"])[2], rel=0.02)
    assert (copy.direction, copy.bytes) == ("host_to_device", MIB)
    assert copy.bytes_per_second == pytest.approx(MIB * 1e9 / printed["copy"][0], rel=0.01)
    [device] = trace.utilisation().itertuples()
    assert device.busy_ns == pytest.approx(sum(printed["kernel"] + printed["copy"]), rel=0.01)
    assert device.utilisation == device.busy_ns / device.span_ns < 1


def test_launches_behind_a_gate_pile_up(work):
    trace, _ = work
    assert list(trace.queue_depth()["depth"]) == [1, 0, 1, 2, 3, 4, 5, 6, 5, 4, 3, 2, 1, 0]
    kernels = trace.commands.query("kind == 'kernel'")
    waited = kernels["start_ns"] - kernels["queued_ns"]
    assert list(trace.launch_latency()["total_ns"]) == [waited.sum()]


def test_a_layers_overhead_is_its_time_outside_the_one_beneath(tmp_path, work):
    trace = scenes.record(tmp_path, "ur", "none")
    found, calls = trace.overhead().set_index("function"), trace.calls
    [outer] = calls.query("function == 'urContextCreate'").itertuples()
    beneath = calls["duration_ns"][calls["parent"].eq(outer.id).fillna(False)].sum()
    assert found["beneath_ns"]["urContextCreate"] == beneath > 0
    assert found["own_ns"]["urContextCreate"] == outer.duration_ns - beneath
    assert set(found["api"]) == {"ur"}
    assert work[0].overhead().empty


def test_the_summary_has_the_devices_work(work):
    text = command("summary", work[0].path).stdout
    assert "spin" in text.partition("Device time by kernel:")[2]
    assert "1.0 MiB" in text.partition("Transfers:")[2]
    assert "device#1" in text.partition("Device utilisation:")[2]
    data = json.loads(command("summary", work[0].path, "--json").stdout)
    assert (data["kernels"][0]["launches"], data["devices"][0]["commands"]) == (6, 7)


@pytest.mark.parametrize("method", METHODS.split())
def test_an_empty_trace_has_every_column(tmp_path, work, method):
    run(["true"], tmp_path)
    empty = getattr(urtrace.open(tmp_path), method)()
    assert empty.empty
    assert list(empty.columns) == list(getattr(work[0], method)().columns)
