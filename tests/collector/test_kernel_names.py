"""A launch has its kernel's name, though the call that made the kernel is not in the trace."""

import pytest

import urtrace
from tests.support import URTRACE, compile_c, run, runtimes

PROGRAM = """
    #include <CL/cl.h>
    #include <stdlib.h>
    int main(int argc, char **argv) {
      const char *source = "kernel void early() {} kernel void late() {}";
      cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
      cl_device_id device;
      clGetContextInfo(context, CL_CONTEXT_DEVICES, sizeof device, &device, NULL);
      cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
      clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
      clReleaseKernel(clCreateKernel(program, "early", NULL));
      if (system(argv[2])) return 2;
      cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
      cl_kernel kernel = clCreateKernel(program, "late", NULL);
      if (system(argv[3])) return 2;
      for (int i = atoi(argv[1]); i--;) {
        clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL);
        for (int j = 0; j < 1000; j++) clFlush(NULL);
      }
      return clFinish(queue);
    }"""


def traced(tmp_path, *arguments, **env):
    pocl = runtimes.pocl()
    run([compile_c(PROGRAM, *pocl.flags), *arguments], tmp_path, env=pocl.env | env)
    trace = urtrace.open(tmp_path)
    assert "late" not in set(trace.args("clCreateKernel")["kernel_name"])
    assert set(trace.args("clEnqueueNDRangeKernel")["kernel_name"]) == {"late"}
    return trace


def test_a_kernel_and_a_queue_that_were_made_during_a_pause(tmp_path):
    trace = traced(tmp_path, 3, f"{URTRACE} pause {tmp_path}", f"{URTRACE} resume {tmp_path}")
    assert list(trace.commands["device"]) == ["device#1"] * 3
    assert trace.losses.to_numpy().tolist() == [["calls made while paused", 2]]


@pytest.mark.parametrize("untimed", [0, 1])
def test_a_kernel_whose_making_the_flight_recorder_dropped(tmp_path, untimed):
    trace = traced(tmp_path, 200, ":", ":", URTRACE_LAST="1M", URTRACE_NO_DEVICE_TIMING=untimed)
    assert "clGetKernelInfo" not in set(trace.calls["function"])
