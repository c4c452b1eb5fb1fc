/* OpenCL work with a known shape. Usage: busy STEPS KERNEL_NAME [RANGE_NAME...]
 * Each step launches on two queues, of which one is out of order, and leaks a
 * buffer. With BUSY_SPIN=N it makes N more calls, with BUSY_SLEEP it sleeps 300
 * ms in mid-run, and with BUSY_HANG it hangs inside a call. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "urtrace.h"

int main(int argc, char **argv) {
  int steps = atoi(argv[1]);
  char text[4096];
  snprintf(text, sizeof text,
           "kernel void %s(global int *x, int by) { x[0] += by; }", argv[2]);
  const char *source = text;
  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_queue_properties unordered[] = {CL_QUEUE_PROPERTIES,
                                     CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0};
  cl_command_queue queues[] = {
      clCreateCommandQueueWithProperties(context, device, NULL, NULL),
      clCreateCommandQueueWithProperties(context, device, unordered, NULL)};
  /* With no source to read, the mock device takes any name for a kernel. */
  cl_program program =
      getenv("URTRACE_MOCK")
          ? clCreateProgramWithIL(context, "\3\2\43\7", 4, NULL)
          : clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
  cl_kernel kernel = clCreateKernel(program, argv[2], NULL);
  cl_mem buffer = clCreateBuffer(context, 0, 64, NULL, NULL);
  clCreateBuffer(context, 0, (size_t)-1, NULL, NULL);
  cl_int by = 0x5ec12e75, result;
  size_t size = 7;
  clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
  clSetKernelArg(kernel, 1, sizeof by, &by);

  for (int i = 3; i < argc; i++)
    urtrace_begin(argv[i]);
  for (int step = 0; step < steps; step++) {
    urtrace_begin("step");
    if (step == steps / 2 && getenv("BUSY_SLEEP"))
      usleep(300000);
    clCreateBuffer(context, 0, 1000, NULL, NULL); /* the leak */
    for (int i = 0; i < 4; i++)
      clEnqueueNDRangeKernel(queues[i > 0], kernel, 1, NULL, &size, NULL, 0,
                             NULL, NULL);
    clFinish(queues[1]);
    clEnqueueReadBuffer(queues[0], buffer, CL_TRUE, 0, sizeof result, &result,
                        0, NULL, NULL);
    urtrace_end("step");
  }
  for (int i = 3; i < argc; i++)
    urtrace_end(argv[i]); /* in the order begun, so they cross */
  for (cl_int i = getenv("BUSY_SPIN") ? atoi(getenv("BUSY_SPIN")) : 0; i > 0;
       i--)
    clSetKernelArg(kernel, 1, sizeof i, &i);
  if (getenv("BUSY_HANG")) {
    cl_event never = clCreateUserEvent(context, NULL);
    clWaitForEvents(1, &never);
  }
  clReleaseMemObject(buffer);
  clReleaseKernel(kernel);
  clReleaseProgram(program);
  clReleaseCommandQueue(queues[0]);
  clReleaseCommandQueue(queues[1]);
  clReleaseContext(context);
}
