/* usage: cl_steps CALLS. A solver's loop: ten calls a step, with a buffer, an
 * event and a launch. */
#include <CL/cl.h>
#include <stdlib.h>

int main(int count, char **arguments) {
  const char *source = "kernel void bump(global int *a, global int *b, int n, "
                       "int m) { *a = n; }";
  cl_platform_id platform;
  cl_device_id device;
  size_t one = 1, size;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue =
      clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  cl_program program =
      clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 1, &device, NULL, NULL, NULL);
  cl_kernel kernel = clCreateKernel(program, "bump", NULL);
  cl_mem grid = clCreateBuffer(context, 0, 4096, NULL, NULL);
  for (int i = 0; i < atol(arguments[1]) / 10; i++) {
    cl_event event;
    cl_int status;
    cl_mem scratch = clCreateBuffer(context, 0, 256, NULL, NULL);
    clGetMemObjectInfo(grid, CL_MEM_SIZE, sizeof size, &size, NULL);
    clSetKernelArg(kernel, 0, sizeof grid, &grid);
    clSetKernelArg(kernel, 1, sizeof scratch, &scratch);
    clSetKernelArg(kernel, 2, sizeof i, &i);
    clSetKernelArg(kernel, 3, sizeof i, &i);
    if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL,
                               &event))
      return 1;
    clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                   &status, NULL);
    clReleaseEvent(event);
    clReleaseMemObject(scratch);
    if (i % 100 == 99)
      clFinish(queue);
  }
  clFinish(queue);
  clReleaseMemObject(grid);
  clReleaseKernel(kernel);
  clReleaseProgram(program);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
}
