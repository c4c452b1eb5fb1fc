import sys

import pytest

import urtrace
from tests.collector.programs import lost, on_pocl
from tests.support import compile_c, run, runtimes

REUSED = """
    #include <CL/cl.h>
    #include <stdio.h>
    int main(void) {
      cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
      for (int i = 0; i < 20; i++) {
        size_t size;
        cl_mem buffer = clCreateBuffer(context, 0, 64, NULL, NULL);
        clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL);
        printf("%p\\n", buffer);
        clReleaseMemObject(buffer);
      }
    }"""


def test_handles_keep_their_names_when_their_creation_is_left_out(tmp_path):
    pocl = runtimes.pocl()
    env = pocl.env | {"URTRACE_FILTER": "clGetMem.*"}
    addresses = run([compile_c(REUSED, *pocl.flags)], tmp_path / "t", env=env).stdout.split()
    assert len(set(addresses)) < 20
    trace = urtrace.open(tmp_path / "t")
    assert set(trace.calls["function"]) == {"clGetMemObjectInfo"}
    assert list(trace.args("clGetMemObjectInfo")["memobj"]) == [
        f"buffer#{i + 1}" for i in range(20)
    ]
    assert not trace.handles["leaked"].any()
    assert lost(trace) == 0


@pytest.mark.parametrize(
    ("pattern", "count"),
    [("clGetPlatform", 0), ("clGetPlatform|clGetPlatformIDs", 1), (".*Info", 1000)],
)
def test_a_filter_matches_whole_names(tmp_path, pattern, count):
    env = runtimes.both_opencl().env | {"URTRACE_FILTER": pattern}
    run([on_pocl("lifecycle.c"), "return"], tmp_path / "t", env=env)
    assert len(urtrace.open(tmp_path / "t").calls) == count


@pytest.mark.parametrize("runtime", [runtimes.dpnp, runtimes.dpnp_on_shared_loader])
@pytest.mark.parametrize(("apis", "expected"), [("ur", {"ur"}), ("OpenCL, hip", {"opencl"})])
def test_api_chooses_the_layers(tmp_path, runtime, apis, expected):
    command = [sys.executable, "-c", "import dpctl; dpctl.SyclQueue().wait()"]
    run(command, tmp_path / "t", way="preload", env=runtime().env | {"URTRACE_API": apis})
    assert set(urtrace.open(tmp_path / "t").calls["api"]) == expected


@pytest.mark.parametrize(("pattern", "hooked"), [("clFlush", False), ("clEnqueueReadBuffer", True)])
def test_a_launch_that_is_left_out_is_hooked_only_to_time_other_commands(tmp_path, pattern, hooked):
    source = """
        #include <dlfcn.h>
        #include <stdio.h>
        int main(void) {
          void *library = dlopen("libOpenCL.so.1", RTLD_NOW);
          char *launch = dlsym(library, "clEnqueueNDRangeKernel");
          char *left_out = dlsym(library, "clUnloadCompiler");
          printf("%ld", launch - left_out);
        }"""
    program, env = compile_c(source), {"URTRACE_FILTER": pattern}
    assert (run([program], tmp_path / "t", env=env).stdout != run([program]).stdout) == hooked
