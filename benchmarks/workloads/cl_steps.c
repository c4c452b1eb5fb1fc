/* usage: cl_steps CALLS. A solver's loop: ten calls a step, with a buffer, an
 * event and a launch. */
#include <stdlib.h>

#include "../../tests/support/opencl.h"

int main(int count, char **arguments) {
  const char *source = "kernel void bump(global int *a, global int *b, int n, "
                       "int m) { *a = n; }";
  size_t one = 1, size;
  struct session cl = open_session(source, "bump", NULL);
  cl_mem grid = clCreateBuffer(cl.context, 0, 4096, NULL, NULL);
  for (int i = 0; i < atol(arguments[1]) / 10; i++) {
    cl_event event;
    cl_int status;
    cl_mem scratch = clCreateBuffer(cl.context, 0, 256, NULL, NULL);
    clGetMemObjectInfo(grid, CL_MEM_SIZE, sizeof size, &size, NULL);
    clSetKernelArg(cl.kernel, 0, sizeof grid, &grid);
    clSetKernelArg(cl.kernel, 1, sizeof scratch, &scratch);
    clSetKernelArg(cl.kernel, 2, sizeof i, &i);
    clSetKernelArg(cl.kernel, 3, sizeof i, &i);
    if (clEnqueueNDRangeKernel(cl.queue, cl.kernel, 1, NULL, &one, NULL, 0,
                               NULL, &event))
      return 1;
    clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                   &status, NULL);
    clReleaseEvent(event);
    clReleaseMemObject(scratch);
    if (i % 100 == 99)
      clFinish(cl.queue);
  }
  clFinish(cl.queue);
  clReleaseMemObject(grid);
  close_session(cl);
}
