import re
import sys
from pathlib import Path

import pytest

import urtrace
from tests.device.checks import assert_all_timed, rows
from tests.support import compile_c, run, runtimes

HEAT = Path(__file__).parents[2] / "benchmarks/workloads/heat.py"
ROUND = [
    ("ur", "fill", 1024, None),
    ("ur", "copy", 512, "host_to_device"),
    ("ur", "copy", 256, "device_to_host"),
]


def program(release):
    runtime = runtimes.ur(release)
    lists = re.search(r"urPlatformGet\([^)]*NumAdapters", runtime.header.read_text())
    flags = [*runtime.flags, *["-DADAPTER_LIST"] * bool(lists)]
    return [compile_c(Path(__file__).with_name("ur.c"), *flags)], runtime.env


def assert_three_rounds(path):
    trace = urtrace.open(path)
    assert rows(trace.commands, "api", "kind", "bytes", "direction") == ROUND * 3
    assert list(trace.commands["waits_for"][1]) == [trace.commands["id"][0]]
    assert_all_timed(trace)
    return trace


@pytest.mark.parametrize("release", [r for r in runtimes.UR_RELEASES if r != "2026.2"])
def test_each_loader_is_timed_once_and_unseen_at_either_layer(tmp_path, release):
    command, env = program(release)
    bare = run(command, env=env).stdout
    assert "profiling 17 1" in bare
    for layers in ("ur", "ur,opencl"):
        layered = env | {"URTRACE_API": layers}
        assert run(command, tmp_path / layers, way="preload", env=layered).stdout == bare
        trace = assert_three_rounds(tmp_path / layers)
    asked = trace.args("clCreateCommandQueueWithProperties")["properties"].astype(str)
    assert list(asked.str.contains("PROFILING")) == [False, False, True]


def test_a_loader_that_wraps_handles(tmp_path):
    command, env = program("2025.1")
    for layers in ("ur", "ur,opencl"):
        wrapping = env | {"UR_ENABLE_LOADER_INTERCEPT": "1", "URTRACE_API": layers}
        run(command, tmp_path / layers, way="preload", env=wrapping)
        assert_three_rounds(tmp_path / layers)


def test_opencl_times_a_ur_call_even_if_its_own_are_filtered_out(tmp_path):
    command, env = program("2026.1")
    run(command, tmp_path / "t", way="preload", env=env | {"URTRACE_FILTER": "ur.*"})
    assert_all_timed(urtrace.open(tmp_path / "t"), 9)


@pytest.mark.parametrize("backend", ["level_zero", "cuda", "opencl"])
def test_an_adapter_with_no_opencl_beneath(tmp_path, backend):
    command, env = program("2026.1")
    env = env | {"URTRACE_MOCK": backend}
    untimed = run(command, tmp_path / "off", env=env | {"URTRACE_NO_DEVICE_TIMING": "1"}).stdout
    assert run(command, tmp_path / "t", env=env).stdout == untimed
    assert set(assert_three_rounds(tmp_path / "t").calls["api"]) == {"ur"}


def test_a_command_buffer_or_graph_is_one_row_for_each_run(tmp_path):
    runtime = runtimes.ur("2026.1")
    command = [compile_c(Path(__file__).with_name("ur_graphs.c"), *runtime.flags)]
    env = runtime.env | {"URTRACE_MOCK": "level_zero"}
    untimed = run(command, tmp_path / "off", env=env | {"URTRACE_NO_DEVICE_TIMING": "1"}).stdout
    assert run(command, tmp_path / "t", env=env).stdout == untimed == "7 17\n0\n7\n"
    trace = urtrace.open(tmp_path / "t")
    commands, runs = trace.commands, ["command_buffer"] * 3
    assert list(commands["kind"]) == [*runs, "fill", *runs]
    assert set(commands["queue_name"]) == {"queue#1"}
    assert list(commands["waits_for"][2]) == [commands["id"][0]]
    durations = (commands["end_ns"] - commands["start_ns"]).drop(3)
    assert (durations >= 2 * 2**20 * 0.02 * 0.95).all()  # both fills, at the mock's byte_ns
    assert_all_timed(trace)
    assert trace.findings().query("severity == 'error'").empty


@pytest.mark.parametrize("layers", ["ur", "ur,opencl"])
@pytest.mark.parametrize("runtime", [runtimes.dpnp, runtimes.dpnp_on_shared_loader])
def test_dpnp_has_a_row_for_each_enqueue_in_its_own_log(tmp_path, runtime, layers):
    env = runtime().env | {"URTRACE_API": layers, "SYCL_UR_TRACE": "2"}
    done = run([sys.executable, HEAT, 3], tmp_path / "t", env=env)
    logged = re.findall(r"<--- (ur\w+)\(", done.stdout + done.stderr)
    trace = urtrace.open(tmp_path / "t")
    functions = trace.calls["function"][trace.commands["call"]]
    assert list(functions) == [f for f in logged if re.match("urEnqueue(USM|Kernel)", f)]
    assert "urEventGetProfilingInfo" not in logged
    assert trace.commands["name"].str.contains("dpnp::tensor::kernels").any()
    assert_all_timed(trace)
