"""Extension functions, shims, callbacks and contents, on PoCL and Intel's runtime."""

from pathlib import Path

import pytest

import urtrace
from tests.support import compile_c, run, runtimes
from urtrace.analysis.pandas_values import Cut

HERE = Path(__file__).parent
VERSION = "-DCL_TARGET_OPENCL_VERSION=300"

BEHIND_A_SHIM = r"""
#include <CL/cl.h>
#include <stdio.h>
int main(void) {
  cl_platform_id platform; cl_device_id device; char name[256];
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  for (int i = 0; i < 2; i++) clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
  puts(name);
}
"""
# A driver that is no ICD, and uses its own exports.
MALI = r"""
#include <string.h>
static char platform, device;
int clGetPlatformIDs(int room, void **platforms, int *count) { return *platforms = &platform, 0; }
int clGetDeviceInfo(void *of, int query, long room, char *value) { return !strcpy(value, "Mali"); }
int clGetDeviceIDs(void *of, long type, int room, void **devices) {
  char name[8];
  return clGetDeviceInfo(*devices = &device, 0x102b, 8, name), 0;
}
"""


@pytest.fixture(scope="module")
def extensions(tmp_path_factory):
    runtime, path = runtimes.both_opencl(), tmp_path_factory.mktemp("extensions") / "t"
    program = compile_c(HERE / "extensions.c", *runtime.flags)
    printed = run([program], path, env=runtime.env).stdout
    assert printed == run([program], env=runtime.env).stdout
    return urtrace.open(path), dict(line.split(": ") for line in printed.splitlines())


def test_each_pointer_reaches_its_own_platform_and_a_missing_one_stays_null(extensions):
    trace, seen = extensions
    assert seen["Portable Computing Language"].split() == ["0", "1", "0", "1", "0", "0"]
    intel = seen["Intel(R) OpenCL"].split()
    assert (intel[0], intel[2:6]) == ("1", ["0", "1", "0", "0"])
    # In Intel's runtime the two names are one function.
    both, from_intel = trace.args("clGetPlatformIDs")["platforms"]
    [from_pocl] = trace.args("clIcdGetPlatformIDsKHR")["platforms"]
    assert sorted(from_intel + from_pocl) == both
    assert list(trace.args("clHostMemAllocINTEL")["size"]) == [4096]
    assert list(trace.args("clMemFreeINTEL")["ptr"]) == ["allocation#1"]
    assert list(trace.args("clGetDeviceFunctionPointerINTEL")["function_name"]) == ["f"]


def test_an_early_draft_of_command_buffers_is_raw_and_never_misnamed(extensions):
    trace, _ = extensions
    [copy] = trace.args("clCommandCopyBufferKHR").to_dict("records")
    assert [copy[f"word{i}"] for i in (4, 5, 6)] == [0, 32, 8]
    assert list(trace.args("clCreateCommandBufferKHR")["num_queues"]) == [1]


@pytest.mark.parametrize("driver", ["loader", "intel", "mali"])
@pytest.mark.parametrize("shim", ["shared -O0", "shared -O2", "built-in -O0", "exported -O2"])
def test_each_call_through_a_shim_is_recorded_once(tmp_path, driver, shim):
    kind, level = shim.split()
    code = [HERE / "shim.c", VERSION, level, *["-rdynamic"] * (kind == "exported")]
    if kind == "shared":
        code = [compile_c(*code, "-shared", "-fPIC", name="libarm_compute.so"), VERSION]
    library = {
        "loader": runtimes.pocl().library,
        "intel": runtimes.VENV / "lib/libintelocl.so",
        "mali": compile_c(MALI, "-shared", "-fPIC", name="libmali.so"),
    }[driver]
    env = runtimes.pocl().env | {"DRIVER": library}
    name = run([compile_c(BEHIND_A_SHIM, *code)], tmp_path / "t", env=env).stdout.strip("\n")
    trace = urtrace.open(tmp_path / "t")
    expected = ["clGetPlatformIDs", "clGetDeviceIDs", "clGetDeviceInfo", "clGetDeviceInfo"]
    assert list(trace.calls["function"]) == expected
    assert list(trace.args("clGetDeviceInfo")["param_value"]) == [name] * 2


@pytest.mark.parametrize("runtime", [runtimes.pocl, runtimes.intel_opencl])
def test_callbacks_contents_and_long_values(tmp_path, runtime):
    program = compile_c(HERE / "programs.c", *runtime().flags)
    binary = run([program], tmp_path / "t", env=runtime().env, text=False).stdout
    trace = urtrace.open(tmp_path / "t")

    builds = trace.args("clBuildProgram")
    callbacks = trace.calls.query("function == 'clBuildProgram.pfn_notify'")
    assert list(callbacks["registered_by"]) == list(builds["id"])
    assert list(builds["options"]) == [Cut(" " * 8192), ""]

    [[first], [second]] = trace.args("clCreateProgramWithSource")["strings"]
    assert first == second
    assert trace.content(first["hash"]).rstrip() == b"kernel void k(global int *x) { *x = 1; }"
    assert sorted(trace.contents["kind"]) == ["binary", "source"]

    _, _, [stored], unsized, unwritten = trace.args("clGetProgramInfo")["param_value"]
    assert trace.content(stored["hash"]) == binary
    assert unsized == "not read: the sizes of the binaries are not known"
    assert unwritten is None
