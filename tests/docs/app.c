/* The manual's ./app. It carries on after any failure, as some examples inject them. */
#include "../support/opencl.h"

int main(void) {
  struct session cl = open_session("kernel void bump(global int *a) { *a += 1; }", "bump", NULL);
  for (int step = 0, value = 0; step < 10; step++) {
    cl_mem buffer = clCreateBuffer(cl.context, CL_MEM_COPY_HOST_PTR, sizeof value, &value, NULL);
    if (!buffer) continue;
    clSetKernelArg(cl.kernel, 0, sizeof buffer, &buffer);
    clEnqueueNDRangeKernel(cl.queue, cl.kernel, 1, NULL, &(size_t){1}, NULL, 0, NULL, NULL);
    clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL);
    clReleaseMemObject(buffer);
  }
  clFinish(cl.queue);
  close_session(cl);
}
