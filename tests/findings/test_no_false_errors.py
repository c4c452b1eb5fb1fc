"""Correct programs and partial traces give no errors."""

import sys
from pathlib import Path

import pytest

import urtrace
from tests.findings.scenes import errors, record
from tests.record.test_clients import CLIENTS, ENV
from tests.support import run, runtimes
from urtrace.analysis.findings import check
from urtrace.analysis.rules.failures import severity

HEAT = Path(__file__).parents[2] / "benchmarks/workloads/heat.py"


@pytest.mark.parametrize("client", ["clinfo", "clpeak", "tinygrad", "xdot"])
def test_clients(tmp_path, client):
    run(CLIENTS[client][0], tmp_path, env=ENV)
    assert check(urtrace.open(tmp_path).source).unchecked == []
    assert errors(urtrace.open(tmp_path)).empty


def test_pyopencl_has_only_the_error_that_its_script_makes(tmp_path):
    run(CLIENTS["pyopencl"][0], tmp_path, env=ENV)
    [message] = errors(urtrace.open(tmp_path))["message"]
    assert "failed with CL_INVALID_BUFFER_SIZE" in message


@pytest.mark.parametrize("runtime", [runtimes.dpnp, runtimes.dpnp_on_shared_loader])
def test_heat_waits_on_every_step_and_churns(tmp_path, runtime):
    run([sys.executable, HEAT, 50], tmp_path, env=runtime().env | {"URTRACE_STACKS": 1})
    trace = urtrace.open(tmp_path)
    found = trace.findings()
    assert set(found["severity"]) == {"warning"}
    assert found["function"].str.startswith("ur").all()
    waits = found.query("rule == 'wait-after-launch'")
    assert set(waits["cases"]) == {50}
    assert "heat.py:12" in set(waits["site"])
    assert "heat.py:11" in set(found.query("rule == 'allocation-churn'")["site"])
    arguments = trace.launch_arguments()
    assert set(arguments["call"]) == set(trace.commands.query("kind == 'kernel'")["call"])
    assert arguments["name"].str.startswith("allocation#").any()
    small = check(trace.source, batch_size=1).findings
    assert summary(small) == summary(found.itertuples())


def summary(findings):
    timed = ("device-idle", "tiny-kernels")
    return sorted((f.rule, f.call, f.cases, f.message) for f in findings if f.rule not in timed)


@pytest.mark.parametrize("scene", ["callback", "threads", "killed", "killed_waiting"])
def test_correct_scenes(tmp_path, scene):
    trace = record(tmp_path, "opencl", scene)
    assert errors(trace).empty
    assert not check(trace.source, batch_size=1).has_errors
    unchecked = " ".join(trace.findings().attrs["unchecked"])
    assert ("Leaks were not checked" in unchecked) == scene.startswith("killed")


@pytest.mark.parametrize(
    "env",
    [
        {"URTRACE_FILTER": "clRelease.*"},  # two releases, and no retain
        {"URTRACE_FILTER": "clCreate.*"},
        {"URTRACE_LAST": "1M"},
        {"URTRACE_MAX_SIZE": "1M"},
    ],
    ids=str,
)
def test_a_partial_trace_invents_nothing_and_says_so(tmp_path, env):
    found = record(tmp_path, "opencl", "threads", **env).findings()
    assert set(found["rule"]) <= {"allocation-churn"}
    assert "were not checked" in found.attrs["unchecked"][0]


def test_a_damaged_trace_invents_nothing(tmp_path):
    record(tmp_path, "opencl", "threads")
    largest = max((tmp_path / "calls").iterdir(), key=lambda path: path.stat().st_size)
    with largest.open("r+b") as file:
        file.seek(20_000)
        file.write(b"\xff" * 5000)
    trace = urtrace.open(tmp_path)
    assert not trace.losses.empty
    assert errors(trace).empty


PAUSED = """
import os, subprocess, sys, pyopencl as cl
from tests.support import URTRACE
context = cl.create_some_context(interactive=False)
buffer = cl.Buffer(context, cl.mem_flags.READ_WRITE, 64)
subprocess.run([URTRACE, "pause", sys.argv[1]], check=True)
other = cl.Buffer.from_int_ptr(buffer.int_ptr, retain=True)
subprocess.run([URTRACE, "resume", sys.argv[1]], check=True)
buffer.release()
print(other.size)
"""


def test_a_retain_made_while_paused_is_not_missed(tmp_path):
    run([sys.executable, "-c", PAUSED, tmp_path], tmp_path, env=ENV, cwd=Path(__file__).parents[2])
    trace = urtrace.open(tmp_path)
    assert len(trace.args("clReleaseMemObject")) == 2
    assert errors(trace).empty


@pytest.mark.parametrize(
    ("function", "result", "level"),
    [
        ("clGetDeviceInfo", "CL_INVALID_VALUE", None),
        ("clGetDeviceIDs", "CL_DEVICE_NOT_FOUND", None),
        ("clGetMemObjectInfo", "CL_INVALID_MEM_OBJECT", "error"),
        ("urUSMGetMemAllocInfo", "UR_RESULT_ERROR_INVALID_MEM_OBJECT", None),
        ("urProgramBuildExp", "UR_RESULT_ERROR_UNSUPPORTED_FEATURE", None),
        ("urProgramBuildExp", "UR_RESULT_ERROR_PROGRAM_BUILD_FAILURE", "error"),
        ("urEnqueueUSMPrefetch", "UR_RESULT_ERROR_UNSUPPORTED_FEATURE", "warning"),
        ("urEnqueueKernelLaunch", "UR_RESULT_ERROR_UNSUPPORTED_FEATURE", "error"),
        ("clCreateSubDevices", "CL_INVALID_VALUE", "warning"),
        ("hipEventQuery", "hipErrorNotReady", None),
        ("hipStreamQuery", "hipErrorIllegalAddress", "error"),
        ("hipGetDeviceCount", "hipErrorNoDevice", None),
        ("hipGetLastError", "hipErrorOutOfMemory", None),
        ("hipMalloc", "hipErrorOutOfMemory", "error"),
    ],
)
def test_a_probe_is_not_an_error(function, result, level):
    assert severity(function, result) == level
