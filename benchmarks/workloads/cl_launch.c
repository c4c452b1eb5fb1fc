/* cl_launch N: N launches with nine arguments, four of them arrays.
 * They name no queue, so the loader refuses each at once: a real launch takes microseconds,
 * and varies by more than a tracer adds. */
#include <CL/cl.h>

#include "timing.h"

int main(int argc, char **argv) {
  cl_platform_id platform;
  cl_device_id device;
  if (argc != 2 || clGetPlatformIDs(1, &platform, NULL) ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
    return 2;
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_event after[] = {clCreateUserEvent(context, NULL), clCreateUserEvent(context, NULL)}, done;
  size_t offset[] = {0, 0, 0}, global[] = {64, 64, 64}, local[] = {4, 4, 4};
  TIME_EACH(atol(argv[1]),
            clEnqueueNDRangeKernel(NULL, NULL, 3, offset, global, local, 2, after, &done));
}
