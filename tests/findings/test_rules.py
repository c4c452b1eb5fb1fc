"""Each rule finds its planted fault, and nothing in the same program without it."""

import sys
from pathlib import Path

import pytest

import urtrace
from tests.findings.scenes import errors, record
from tests.support import run, runtimes
from urtrace.analysis.findings import check

# The API, the scene, the rule, the function at fault, and some words of the message.
ERRORS = [
    ("opencl", "leak", "leak", "clCreateBuffer", "3 such buffers leaked (2.9 KiB)"),
    ("opencl", "leaked_retain", "leak", "clCreateKernel", "kernel#1"),
    ("opencl", "leaked_event", "leak", "clEnqueueNDRangeKernel", "event#1"),
    ("opencl", "leaked_svm", "leak", "clSVMAlloc", "(512 B)"),
    ("opencl", "double_release", "double-release", "clReleaseMemObject", "buffer#2"),
    ("opencl", "over_release", "double-release", "clReleaseMemObject", "buffer#2"),
    ("opencl", "freed_by_callback", "double-release", "clSVMFree", "allocation#1"),
    ("opencl", "use_after_release", "use-after-release", "clEnqueueWriteBuffer", "buffer#2"),
    ("opencl", "stale_argument", "use-after-release", "clEnqueueNDRangeKernel", "buffer#2"),
    ("opencl", "freed_pointer", "use-after-release", "clEnqueueSVMMemcpy", "allocation#1"),
    ("opencl", "overrun", "out-of-bounds", "clEnqueueWriteBuffer", "writes bytes 4,194,204 to"),
    ("opencl", "overrun_wraps", "out-of-bounds", "clEnqueueWriteBuffer", "1.8e+19 of buffer#1"),
    ("opencl", "overrun_part", "out-of-bounds", "clEnqueueCopyBuffer", "reads bytes 1 to 129"),
    ("opencl", "overrun_rect", "out-of-bounds", "clEnqueueReadBufferRect", "reads bytes 25 to 65"),
    ("opencl", "overrun_svm", "out-of-bounds", "clEnqueueSVMMemcpy", "bytes 900 to 1,001"),
    ("opencl", "failure", "failed-call", "clSetKernelArg", "CL_INVALID_ARG_INDEX on kernel#1"),
    ("opencl", "user_event", "never-completed", "clWaitForEvents", "by clCreateUserEvent"),
    ("opencl", "gated_queue", "never-completed", "clFinish", "event#1, made by clCreateUserEvent"),
    ("ur", "leak", "leak", "urUSMSharedAlloc", "(300 B)"),
    ("ur", "overrun", "out-of-bounds", "urEnqueueMemBufferRead", "reads bytes 1,990 to 2,001"),
    ("ur", "overrun_usm", "out-of-bounds", "urEnqueueUSMMemcpy", "reads bytes 990 to 1,001"),
    ("ur", "double_release", "double-release", "urUSMFree", "made by urUSMDeviceAlloc"),
    ("ur", "failure", "failed-call", "urEnqueueMemBufferFill", "UR_RESULT_ERROR_"),
    ("hip", "leak", "leak", "hipMalloc", "(300 B)"),
    ("hip", "pitched", "leak", "hipMalloc3D", "KiB)"),
    ("hip", "reset", "leak", "hipMalloc", "(300 B)"),
    ("hip", "double_release", "double-release", "hipFree", "allocation#1"),
    ("hip", "freed_pointer", "use-after-release", "hipMemset", "allocation#2"),
    ("hip", "overrun", "out-of-bounds", "hipMemsetD32", "writes bytes 4 to 1,048,580"),
    ("hip", "overrun_2d", "out-of-bounds", "hipMemcpy2D", "writes bytes 0 to"),
]
WOULD_CRASH = {
    "double_release",
    "use_after_release",
    "stale_argument",
    "overrun_wraps",
    "freed_by_callback",
}

# The API, the scene, the rule, the function, and how many cases.
SLOW = [
    ("opencl", "waits", "wait-after-launch", "clFinish", 20),
    ("opencl", "tiny_kernels", "tiny-kernels", "clEnqueueNDRangeKernel", 300),
    ("opencl", "tiny_copies", "tiny-copies", "clEnqueueWriteBuffer", 200),
    ("opencl", "blocking", "blocking-copies", "clEnqueueWriteBuffer", 12),
    ("opencl", "blocking_reads", "blocking-copies", "clEnqueueReadBuffer", 11),
    ("opencl", "churn", "allocation-churn", "clCreateBuffer", 99),
    ("opencl", "rebuild", "repeated-build", "clBuildProgram", 2),
    ("opencl", "polling", "polling", "clGetEventInfo", 500),
    ("opencl", "idle", "device-idle", "clEnqueueNDRangeKernel", 2),
    ("hip", "blocking", "blocking-copies", "hipMemcpy", 12),
    ("hip", "captured", "tiny-copies", "hipMemcpyAsync", 120),
    ("hip", "waits", "wait-after-launch", "hipMemcpy", 12),
    ("hip", "polling", "polling", "hipStreamQuery", 100),
]


@pytest.mark.parametrize(("api", "scene", "rule", "function", "words"), ERRORS)
def test_error(tmp_path, api, scene, rule, function, words):
    mock = api == "opencl" and scene in WOULD_CRASH
    trace = record(tmp_path / "faulty", api, scene, mock=mock)
    [found] = errors(trace).itertuples()
    assert (found.rule, found.function) == (rule, function)
    assert words in found.message
    assert trace.calls["function"][found.call] == function
    assert trace.handles.set_index("name")["created_by"][found.object] == found.created_by
    assert found.advice
    assert errors(record(tmp_path / "clean", api, scene, faulty=False)).empty


@pytest.mark.parametrize(("api", "scene", "rule", "function", "cases"), SLOW)
def test_slow_pattern(tmp_path, api, scene, rule, function, cases):
    # On PoCL, a busy machine can lengthen short kernels, and put gaps between queued ones.
    findings = record(tmp_path / "faulty", api, scene, mock=scene == "tiny_kernels").findings()
    [found] = findings.query("rule == @rule").itertuples()
    assert (found.severity, found.function, found.cases) == ("warning", function, cases)
    assert found.cost_ns > 0
    assert set(findings["severity"]) == {"warning"}
    clean = record(tmp_path / "clean", api, scene, faulty=False, mock=scene == "idle")
    assert rule not in set(clean.findings()["rule"])


@pytest.mark.parametrize(
    ("scene", "steps", "rule"),
    [
        ("leak", 50, "leak"),
        ("svm", 50, "leak"),
        ("leak", 5, "held-at-exit"),
        ("weights", 50, "held-at-exit"),
        ("svm_weights", 50, "held-at-exit"),
        ("cache", 50, "held-at-exit"),
        ("freed", 50, None),
    ],
)
def test_python_may_hold_objects_to_its_end_but_not_pile_them_up(tmp_path, scene, steps, rule):
    command = [sys.executable, Path(__file__).with_name("held.py"), scene, steps]
    run(command, tmp_path, way="preload", env=runtimes.pocl().env)
    source = urtrace.open(tmp_path).source
    for report in check(source), check(source, batch_size=1):
        left = [f for f in report.findings if f.rule in ("leak", "held-at-exit")]
        memory = [(f.rule, f.cases) for f in left if f.bytes]
        assert memory == ([(rule, steps)] if rule else [])
        assert [f.rule for f in left if f.object == "context#1"] == ["held-at-exit"]
        assert report.has_errors == (rule == "leak")


def test_idle_gaps_say_what_the_host_did(tmp_path):
    [found] = record(tmp_path, "opencl", "idle").findings().itertuples()
    assert "% in the application's own code" in found.message.partition(" spends ")[2][:40]


def test_a_failed_build_has_its_log_though_the_program_never_asked(tmp_path):
    trace = record(tmp_path, "opencl", "build")
    first, second = errors(trace).itertuples()
    assert "CL_BUILD_PROGRAM_FAILURE on program#2" in first.message
    assert "first_typo" in first.detail
    assert "second_typo" in second.detail
    assert not trace.calls["function"].str.startswith("clGetProgram").any()


def test_a_build_that_fails_after_its_call_returned_has_its_log(tmp_path):
    trace = record(tmp_path, "opencl", "late_build", **runtimes.intel_opencl().env)
    [found] = errors(trace).itertuples()
    assert found.function == "clCreateKernel"
    assert "late_typo" in found.detail


def test_a_pointer_into_padded_rows_is_on_the_device(tmp_path):
    assert list(record(tmp_path, "hip", "pitched").commands["direction"]) == ["device_to_device"]


def test_findings_name_their_lines(tmp_path):
    [found] = errors(record(tmp_path, "opencl", "leak", URTRACE_STACKS=1)).itertuples()
    lines = Path(__file__).with_name("opencl.c").read_text().splitlines()
    assert "the leak's line" in lines[int(found.created_site.removeprefix("opencl.c:")) - 1]
    assert found.created_site in found.message
