"""The type that a spec gives a query's result fits the size that real runtimes answer with."""

from tests.spec.specs import calls, spec_of
from tests.support import compile_c, run, runtimes
from urtrace.spec import layout, model

ASK = r"""
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#define ASK(function, ...) for (int i = 1; i < argc; i++) { size_t size = 0; \
  if (!function(__VA_ARGS__, atoi(argv[i]), 0, NULL, &size)) \
    printf("%s %s %zu\n", #function, argv[i], size); }
"""
OPENCL = r"""
#include <CL/cl.h>
int main(int argc, char **argv) {
  cl_platform_id platform; cl_device_id device; cl_event event;
  const char *source = "kernel void k(global int *a) {}";
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_queue_properties profiled[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, profiled, NULL);
  cl_mem buffer = clCreateBuffer(context, 0, 64, NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 0, NULL, "-cl-kernel-arg-info", NULL, NULL);
  cl_kernel kernel = clCreateKernel(program, "k", NULL);
  clEnqueueMarkerWithWaitList(queue, 0, NULL, &event);
  clFinish(queue);
  ASK(clGetPlatformInfo, platform) ASK(clGetDeviceInfo, device) ASK(clGetContextInfo, context)
  ASK(clGetCommandQueueInfo, queue) ASK(clGetMemObjectInfo, buffer) ASK(clGetProgramInfo, program)
  ASK(clGetProgramBuildInfo, program, device) ASK(clGetKernelInfo, kernel)
  ASK(clGetKernelArgInfo, kernel, 0) ASK(clGetKernelWorkGroupInfo, kernel, device)
  ASK(clGetEventInfo, event) ASK(clGetEventProfilingInfo, event)
}
"""
UR = r"""
#include <ur_api.h>
int main(int argc, char **argv) {
  ur_adapter_handle_t adapter; ur_platform_handle_t platform; ur_device_handle_t device;
  urLoaderInit(0, NULL);
  urAdapterGet(1, &adapter, NULL);
  urPlatformGet(adapter, 1, &platform, NULL);
  urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &device, NULL);
  ASK(urAdapterGetInfo, adapter) ASK(urPlatformGetInfo, platform) ASK(urDeviceGetInfo, device)
}
"""


def misfits(spec, program, runtime, env):
    results = {
        (name, value): (case.shape, spec.enums[selector.shape.name])
        for name, function in calls(spec).items()
        for parameter in function.parameters
        if isinstance(parameter.shape, model.Choice)
        for selector in function.parameters
        if selector.name == parameter.shape.selector
        for case in parameter.shape.cases
        for value in case.when
        if not case.shape.gathered
    }
    queries = [str(value) for value in sorted({value for _, value in results})]
    output = run([compile_c(ASK + program, *runtime.flags), *queries], env=runtime.env | env).stdout
    answers = {(f, int(value)): int(size) for f, value, size in map(str.split, output.splitlines())}
    assert len(answers.keys() & results.keys()) > 100
    wrong = {}
    for key in answers.keys() & results.keys():
        pointer, enum = results[key]
        element = layout.size_of(pointer.target, spec)
        is_single = isinstance(pointer.limits[0], int)
        if answers[key] != element if is_single else answers[key] % element:
            wrong[next(n for n, value in enum.values.items() if value == key[1])] = answers[key]
    return wrong


def test_intel_opencl():
    assert misfits(spec_of("opencl"), OPENCL, runtimes.intel_opencl(), {}) == {}


def test_pocl():
    # PoCL 3.1 answers this bit field, which the specification makes 8 bytes, with 4.
    known = {"CL_DEVICE_DEVICE_ENQUEUE_CAPABILITIES": 4}
    assert misfits(spec_of("opencl"), OPENCL, runtimes.pocl(), {}).items() <= known.items()


def test_ur():
    runtime = runtimes.ur("2026.1")
    adapter = {"UR_ADAPTERS_FORCE_LOAD": str(runtime.prefix / "lib/libur_adapter_opencl.so.0")}
    assert misfits(spec_of("ur", "2026.1"), UR, runtime, adapter) == {}
