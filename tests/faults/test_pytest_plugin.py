import re
import sys
import textwrap

import pytest

from tests.faults.programs import buffers
from tests.support import run, runtimes
from urtrace.testing.calls import Calls

TESTS = """
import ctypes
import pyopencl as cl
import pytest
from urtrace import UrtraceError

def context():
    return cl.Context(cl.get_platforms()[0].get_devices())

def test_passes_with_a_fault(urtrace_calls, urtrace_mock):
    made = context()
    urtrace_calls.clear()
    urtrace_mock.inject("clCreateBuffer=CL_OUT_OF_RESOURCES@2+")
    urtrace_mock.replace("clCreateContext", lambda call: "CL_OUT_OF_HOST_MEMORY")
    cl.Buffer(made, cl.mem_flags.READ_ONLY, 64).release()
    pytest.raises(cl.Error, cl.Buffer, made, 0, 32)
    urtrace_calls.assert_called("clCreateBuffer", 1, size=64, flags="CL_MEM_READ_ONLY")
    urtrace_calls.assert_called("clCreateBuffer", size=lambda n: n < 64)
    urtrace_calls.assert_called("clCreateBuffer", 2, result="CL_OUT_OF_RESOURCES")  # it retries
    urtrace_calls.assert_order("clReleaseMemObject", ("clCreateBuffer", {"size": 32}))
    urtrace_calls.assert_not_called("clCreateContext")
    urtrace_calls.assert_no_leaks()

def test_passes_afresh(urtrace_mock, urtrace_calls):
    assert urtrace_calls.functions == []
    kept = cl.Buffer(context(), 0, 8)
    assert urtrace_mock.objects()["buffer"] == 1
    urtrace_calls.assert_no_errors()
    urtrace_calls.assert_no_leaks("event")

def test_passes_on_hip(urtrace_mock, urtrace_calls):
    assert ctypes.CDLL("libamdhip64.so").hipMalloc(ctypes.byref(ctypes.c_void_p()), 16) == 0
    urtrace_calls.assert_called("hipMalloc", size=16)

def test_passes_by_refusing_misspellings(urtrace_mock, urtrace_calls):
    context()
    pytest.raises(UrtraceError, urtrace_calls.assert_not_called, "clFinsh").match("clFinish")
    pytest.raises(UrtraceError, urtrace_calls.count, "clCreateContext", device=1).match("devices")
    pytest.raises(UrtraceError, urtrace_calls.assert_no_leaks, "buffers").match("is buffer")
    never = urtrace_calls.assert_not_called
    pytest.raises(UrtraceError, never, "clCreateBuffer", sise=1).match("is size")
    pytest.raises(UrtraceError, never, "clCreateContext", result="CL_SUCESS").match("CL_SUCCESS")
    pytest.raises(UrtraceError, never, "clCreateBuffer", flags="CL_MEM_READONLY").match("READ_ONLY")
    never("clCreateBuffer", size=1, result="CL_SUCCESS")
    cl.Buffer(context(), cl.mem_flags.READ_ONLY | cl.mem_flags.ALLOC_HOST_PTR, 8)
    urtrace_calls.assert_called("clCreateBuffer", flags="CL_MEM_ALLOC_HOST_PTR | CL_MEM_READ_ONLY")

def test_leak(urtrace_mock, urtrace_calls):
    kept = cl.Buffer(context(), 0, 123)
    urtrace_calls.assert_no_leaks("buffer")

def test_order(urtrace_mock, urtrace_calls):
    cl.Buffer(context(), 0, 8)
    urtrace_calls.assert_order("clCreateBuffer", "clCreateContext")

def test_arguments(urtrace_mock, urtrace_calls):
    cl.Buffer(context(), 0, 456)
    urtrace_calls.assert_called("clCreateBuffer", size=8)

def test_callback(urtrace_mock):
    urtrace_mock.before("clCreateContext", lambda call: 1 / 0)
    context()
"""


def pytest_on(folder, source, *options, env=None):
    (folder / "test_it.py").write_text(textwrap.dedent(source))
    # By name, so that this holds however urtrace was installed.
    env = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1", **(env or {})}
    command = [sys.executable, "-m", "pytest", "-p", "urtrace.testing.plugin", "-q", *options]
    return run(command, cwd=folder, env=env, check=False).stdout


def test_fixtures_reset_and_failures_show_the_calls(tmp_path):
    output = pytest_on(tmp_path, TESTS)
    assert "4 failed, 4 passed in" in output, output
    assert set(re.findall(r"FAILED test_it.py::test_(\w+)", output)) == {
        *("leak", "order", "arguments", "callback")
    }
    assert "1 not released: buffer#1" in output
    assert re.search(r"E +> .*clCreateBuffer\(.*size=123", output)
    assert "no call of clCreateContext after the 1 that are marked" in output
    assert "expected at least one call of clCreateBuffer(size=8), found 0" in output
    assert re.search(r"E +> .*clCreateBuffer\(.*size=456", output)
    assert re.search(r"> .*lambda call: 1 / 0", output)


def test_the_option_attaches_before_tests_are_imported(tmp_path):
    source = """
        import dpctl
        queue = dpctl.SyclQueue()

        def test_it(urtrace_faults, urtrace_calls):
            import dpctl.memory
            dpctl.memory.MemoryUSMDevice(96, queue=queue)
            urtrace_calls.assert_called("urUSMDeviceAlloc", 1, size=96)
    """
    for device in ("mock", "real"):
        output = pytest_on(tmp_path, source, f"--urtrace={device}", env=runtimes.dpnp().env)
        assert "1 passed in" in output, output


def test_a_project_that_does_not_use_it_is_left_alone(tmp_path):
    source = """
        import os, pathlib, sys

        def test_it():
            assert {name for name in sys.modules if name.startswith("urtrace")} == {
                "urtrace", "urtrace.record", "urtrace.testing", "urtrace.testing.plugin"}
            assert not {"ctypes", "numpy", "_cffi_backend"} & set(sys.modules)
            assert "liburtrace" not in pathlib.Path("/proc/self/maps").read_text()
            assert not [name for name in os.environ if name.startswith("URTRACE")]
    """
    assert "1 passed in" in pytest_on(tmp_path, source, "-W", "error")


def test_assertions_on_the_trace_of_a_c_program(tmp_path):
    buffers(tmp_path / "t", *[8] * 100, "launch")
    calls = Calls(tmp_path / "t")
    calls.assert_called("clEnqueueNDRangeKernel", 1, global_work_size=[4], local_work_size=None)
    assert calls.count("clCreateBuffer", size=8) == 100
    with pytest.raises(
        AssertionError, match=r"found 1\n60 of the \d+ calls:\n(.*\n)*>.*clBuildProgram"
    ):
        calls.assert_not_called("clBuildProgram")
