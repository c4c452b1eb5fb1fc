/* Leaks: the steps that are skipped do not release their buffer. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>

int main(void) {
  cl_context context = clCreateContextFromType(NULL, CL_DEVICE_TYPE_ALL, NULL, NULL, NULL);
  for (int step = 0; step < 20; step++) {
    cl_mem scratch = clCreateBuffer(context, CL_MEM_READ_WRITE, 1 << 20, NULL, NULL);
    if (step % 5 == 0) continue;
    clReleaseMemObject(scratch);
  }
  return clReleaseContext(context);
}
