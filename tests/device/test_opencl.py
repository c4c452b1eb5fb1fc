import signal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest

import urtrace
from tests.device.checks import assert_all_timed, losses, rows
from tests.support import compile_c, run, runtimes
from urtrace.analysis.batch import batches
from urtrace.analysis.commands import Commands, command_table
from urtrace.read.losses import UNTIMED

BOTH = pytest.mark.parametrize("runtime", [runtimes.pocl, runtimes.intel_opencl])


def scene(name, trace=None, runtime=runtimes.pocl, check=True, **variables):
    program = compile_c(Path(__file__).with_name("opencl.c"), "-pthread", *runtime().flags)
    return run([program, name], trace, way="env", env=runtime().env | variables, check=check)


def traced(name, tmp_path, *arguments, **options):
    scene(name, tmp_path / "t", *arguments, **options)
    return urtrace.open(tmp_path / "t")


@BOTH
def test_every_kind_of_command_is_described_and_timed(tmp_path, runtime):
    trace = traced("kinds", tmp_path, runtime)
    commands = trace.commands
    assert rows(commands, "kind", "name", "bytes", "direction", "blocking") == [
        ("copy", "clEnqueueWriteBuffer", 1024, "host_to_device", False),
        ("fill", "clEnqueueFillBuffer", 512, None, False),
        ("kernel", "spin", None, None, False),
        ("copy", "clEnqueueCopyBuffer", 256, "device_to_device", False),
        ("copy", "clEnqueueReadBufferRect", 12, "device_to_host", False),
        ("copy", "clEnqueueWriteImage", 96, "host_to_device", True),
        ("copy", "clEnqueueSVMMemcpy", 32, "host_to_device", False),
        ("copy", "clEnqueueSVMMemcpy", 16, "device_to_host", False),
        ("map", "clEnqueueMapBuffer", 128, "device_to_host", True),
        ("unmap", "clEnqueueUnmapMemObject", None, None, False),
    ]
    kernel = commands.iloc[2]
    assert (list(kernel["global_size"]), list(kernel["local_size"])) == ([64, 2], [8, 1])
    assert list(kernel["waits_for"]) == list(commands["id"][:2])
    assert set(rows(commands, "api", "device", "queue_name")) == {("opencl", "device#1", "queue#1")}
    handles = trace.handles.set_index("id")
    assert handles["name"][kernel["queue"]] == "queue#1"
    assert list(handles["created_by"][commands["event"].dropna()]) == list(commands["call"][:2])
    assert_all_timed(trace)


@BOTH
def test_times_agree_with_the_programs_own_queries(tmp_path, runtime):
    output = scene("profiled", tmp_path / "t", runtime).stdout
    theirs = np.array(output.split(), np.int64).reshape(-1, 2)
    trace = urtrace.open(tmp_path / "t")
    assert_all_timed(trace, 40)
    ours = trace.commands[["start_ns", "end_ns"]].to_numpy(np.int64)
    np.testing.assert_allclose(np.diff(ours), np.diff(theirs), rtol=1e-3, atol=2)
    np.testing.assert_allclose(ours - ours[0, 0], theirs - theirs[0, 0], rtol=1e-3, atol=2)
    waits = trace.calls[trace.calls["function"] == "clWaitForEvents"]
    assert (ours[:, 1] <= (waits["start_ns"] + waits["duration_ns"]).to_numpy(np.int64)).all()


@BOTH
def test_queries_are_answered_as_without_tracing(tmp_path, runtime):
    bare = scene("queries", None, runtime).stdout
    assert "profiling -7 1 5" in bare
    assert scene("queries", tmp_path / "t", runtime).stdout == bare
    assert_all_timed(urtrace.open(tmp_path / "t"), 6)


def test_the_trace_has_the_same_calls_and_arguments_without_timing(tmp_path):
    timed = traced("kinds", tmp_path)
    scene("kinds", tmp_path / "off", URTRACE_NO_DEVICE_TIMING="1")
    untimed = urtrace.open(tmp_path / "off")
    assert rows(timed.calls, "function", "result") == rows(untimed.calls, "function", "result")
    assert timed.args("clCreateCommandQueueWithProperties")["properties"].isna().all()
    assert timed.args("clEnqueueNDRangeKernel")["event"].isna().all()
    assert untimed.commands.empty
    assert list(untimed.commands.columns) == list(timed.commands.columns)
    assert losses(untimed) == {}


@BOTH
@pytest.mark.parametrize("way", ["wait", "polling", "other_queue", "callback", "destructor"])
def test_work_is_timed_however_the_program_learns_that_it_is_done(tmp_path, runtime, way):
    output = scene(f"by_{way}", tmp_path / "t", runtime).stdout
    assert output == {"callback": "signalled 1\n", "destructor": "signalled 2\n"}.get(way, "")
    assert_all_timed(urtrace.open(tmp_path / "t"), 3)


@BOTH
def test_an_out_of_order_queue_keeps_its_order(tmp_path, runtime):
    trace = traced("out_of_order", tmp_path, runtime)
    assert_all_timed(trace, 601)
    assert trace.commands["start_ns"][0] > trace.commands["end_ns"][1:].max()


@BOTH
def test_threads_that_share_a_queue(tmp_path, runtime):
    trace = traced("threads", tmp_path, runtime)
    assert_all_timed(trace, 4000)
    assert trace.commands["queue"].nunique() == 9


def test_more_queues_than_the_collector_remembers(tmp_path):
    trace = traced("many_queues", tmp_path)
    assert_all_timed(trace, 5000)
    assert trace.commands["queue"].is_unique


def test_a_forked_child_leaves_its_parents_commands_alone(tmp_path):
    assert scene("forking", tmp_path / "t").stdout == "child 0\n"
    assert_all_timed(urtrace.open(tmp_path / "t"), 1)


def test_commands_in_flight_at_a_kill_are_rows_and_losses(tmp_path):
    assert scene("killed", tmp_path / "t", check=False).returncode == -signal.SIGKILL
    trace = urtrace.open(tmp_path / "t")
    assert list(trace.commands["end_ns"].isna()) == [False, True, True]
    assert trace.commands["queued_ns"].notna().all()
    assert losses(trace) == {UNTIMED: 2}


def test_a_failed_command_is_a_row_and_a_loss(tmp_path):
    trace = traced("failed_event", tmp_path)
    assert rows(trace.commands, "name", "start_ns", "end_ns") == [("spin", None, None)]
    assert losses(trace) == {UNTIMED: 1}


def test_a_program_that_never_waits_is_timed_as_it_goes(tmp_path):
    trace = traced("never_waiting", tmp_path, runtimes.intel_opencl, check=False)
    untimed = trace.commands["end_ns"].isna()
    assert (len(untimed), untimed[:1000].sum()) == (2000, 0)
    assert untimed.sum() == losses(trace).get(UNTIMED, 0)


def test_command_buffer_runs(tmp_path):
    trace = traced("command_buffer", tmp_path)
    assert rows(trace.commands, "kind", "queue_name") == [("command_buffer", "queue#1")] * 2
    assert_all_timed(trace)


def test_a_filter_that_leaves_out_the_waits_loses_no_times(tmp_path):
    trace = traced("kinds", tmp_path, URTRACE_FILTER="clEnqueueNDRangeKernel")
    assert rows(trace.commands, "name", "queue_name") == [("spin", "queue#1")]
    assert_all_timed(trace)


def test_batch_by_batch_gives_the_same_commands(tmp_path):
    path = traced("many_queues", tmp_path).path
    whole, commands = command_table(batches(path)), Commands()
    parts = [commands.add(batch) for batch in batches(path, size=1)]
    assert sum(len(part) > 0 for part in parts) > 2
    joined = pa.concat_tables(parts).sort_by("id")
    times = ["queued_ns", "start_ns", "end_ns"]
    assert joined.drop_columns(times).to_pylist() == whole.drop_columns(times).to_pylist()
    # A part's clock is known to within its shortest call, which a busy machine can make long.
    lasted = urtrace.open(path).calls["duration_ns"].to_numpy(np.int64)
    known_to = max(lasted[part["call"].to_numpy()].min() for part in parts if len(part))
    for name in times:
        difference = np.subtract(joined[name], whole[name])
        np.testing.assert_allclose(difference, 0, atol=max(100_000, known_to))


def test_a_drifting_device_with_no_timer_query(tmp_path):
    device = tmp_path / "device.toml"
    device.write_text(
        "[device]\nkernel_ns = 10000000\nclock_drift_ppm = 10000.0\n"
        'clock_offset_ns = 77000000000\nunsupported = ["device_timestamp"]\n'
    )
    trace = traced("profiled", tmp_path, URTRACE_MOCK=device)
    assert_all_timed(trace, 40)
    start, end = trace.commands[["start_ns", "end_ns"]].to_numpy(np.int64).T
    # The next launch pins the clock down. Until then, a program that wakes late leaves it to drift.
    allowed = 0.002 * 10_000_000 + 0.01 * (start[1:] - end[:-1])
    assert np.median(abs(end - start - 10_000_000)[:-1] - allowed) <= 0


RELOADING = """
#include <CL/cl.h>
#include <dlfcn.h>
#define CALL(name, ...) ((__typeof__(&name))dlsym(loader, #name))(__VA_ARGS__)
int main(void) {
  for (int turn = 0; turn < 3; turn++) {
    void *loader = dlopen("libOpenCL.so.1", RTLD_NOW);
    cl_platform_id platform;
    cl_device_id device;
    CALL(clGetPlatformIDs, 1, &platform, NULL);
    CALL(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = CALL(clCreateContext, NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = CALL(clCreateCommandQueueWithProperties, context, device, 0, NULL);
    cl_mem buffer = CALL(clCreateBuffer, context, 0, 4, NULL, NULL);
    cl_event never = CALL(clCreateUserEvent, context, NULL);
    CALL(clEnqueueWriteBuffer, queue, buffer, CL_TRUE, 0, 4, "abc", 0, NULL, NULL);
    CALL(clEnqueueWriteBuffer, queue, buffer, CL_FALSE, 0, 4, "abc", 1, &never, NULL);
    dlclose(loader);
    if (dlopen("libOpenCL.so.1", RTLD_NOW | RTLD_NOLOAD)) return 3;
  }
}
"""


def test_a_loader_that_is_unloaded_with_work_pending(tmp_path):
    program = compile_c(RELOADING, "-DCL_TARGET_OPENCL_VERSION=300")
    run([program], tmp_path / "t", env=runtimes.pocl().env)
    trace = urtrace.open(tmp_path / "t")
    assert list(trace.commands["end_ns"].isna()) == [False, True] * 3
    assert losses(trace) == {UNTIMED: 3}


@pytest.mark.parametrize("runtime", [runtimes.pocl, runtimes.intel_opencl])
def test_finished_work_does_not_show_in_reference_counts(tmp_path, runtime):
    command = [compile_c(Path(__file__).with_name("references.c"), *runtime().flags)]
    bare = run(command, env=runtime().env).stdout
    assert run(command, tmp_path, way="preload", env=runtime().env).stdout == bare == "111"
    assert_all_timed(urtrace.open(tmp_path), 150)
