"""Programs that others wrote give the same results traced as bare."""

import functools
import re
import sys

import pytest

import urtrace
from tests.support import WAYS, run, runtimes

PYOPENCL = """
import numpy as np, pyopencl as cl, pyopencl.array as array
queue = cl.CommandQueue(cl.create_some_context(interactive=False))
numbers = array.to_device(queue, np.arange(1000, dtype=np.int32))
print(array.sum(numbers * numbers).get())
try:
    cl.Buffer(queue.context, cl.mem_flags.READ_WRITE, 0)
except cl.Error as error:
    print(error)
print("pyopencl.libs/libOpenCL" in open("/proc/self/maps").read().replace("/.libs", ".libs"))
"""
TINYGRAD = """
from tinygrad import Tensor
weights = Tensor([[1.0, -2.0], [3.0, 4.0]], device="CL")
print((weights @ weights).relu().sum(axis=0).tolist())
"""

# The command, what its bare output must hold, and a function that it must be seen to call.
CLIENTS = {
    "clinfo": (["clinfo", "--raw"], "Portable Computing Language", "clGetDeviceInfo"),
    "clpeak": (["clpeak", "--kernel-latency"], "launch latency", "clGetEventProfilingInfo"),
    "pyopencl": (
        [sys.executable, "-c", PYOPENCL],
        "332833500\nclCreateBuffer failed: INVALID_BUFFER_SIZE\nTrue",
        "clEnqueueNDRangeKernel",
    ),
    "tinygrad": ([sys.executable, "-c", TINYGRAD], "[15.0, 10.0]", "clEnqueueNDRangeKernel"),
    "xaxpy": (["clblast_test_xaxpy", "-q"], "36 test(s) passed", "clEnqueueNDRangeKernel"),
    "xdot": (["clblast_test_xdot", "-q"], "36 test(s) passed", "clEnqueueNDRangeKernel"),
    "xscal": (["clblast_test_xscal", "-q"], "12 test(s) passed", "clEnqueueNDRangeKernel"),
}
# PoCL otherwise sizes its device by the memory that is free at the moment.
ENV = runtimes.pocl().env | {"POCL_MEMORY_LIMIT": 1, "PYOPENCL_NO_CACHE": 1, "CACHELEVEL": 0}


def steady(output):
    return re.sub(r"latency : [\d.]+ us|(?i:clock.frequency) +(: )?\d+", "latency", output)


@functools.cache
def bare(client):
    command, expected, _ = CLIENTS[client]
    output = steady(run(command, env=ENV).stdout)
    assert expected in output
    return output


@pytest.mark.parametrize(
    ("client", "way"),
    [
        *((client, way) for client in ("clinfo", "clpeak", "pyopencl", "tinygrad") for way in WAYS),
        *zip(("xaxpy", "xdot", "xscal"), WAYS, strict=True),
    ],
)
def test_results_are_unchanged(tmp_path, client, way):
    command, _, function = CLIENTS[client]
    assert steady(run(command, tmp_path, way=way, env=ENV).stdout) == bare(client)
    trace = urtrace.open(tmp_path)
    assert function in set(trace.calls["function"])
    assert trace.calls["duration_ns"].notna().all()
    assert trace.losses.empty


def test_clinfo_sees_two_vendors_as_it_does_bare(tmp_path):
    env = ENV | runtimes.both_opencl().env
    outputs = [steady(run(["clinfo"], trace, env=env).stdout) for trace in (None, tmp_path)]
    assert outputs[0] == outputs[1]
    assert re.search(r"Number of platforms +2", outputs[0])
    assert urtrace.open(tmp_path).args("clGetDeviceIDs")["platform"].nunique() == 2
