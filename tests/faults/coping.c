/* Each call below copes with a failure in the way that its comment says. With an argument, one
 * more hangs. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <unistd.h>

static int give_up(cl_context context, cl_mem buffer) {
  fputs("giving up\n", stderr);
  if (buffer) clReleaseMemObject(buffer);
  if (context) clReleaseContext(context);
  return 1;
}

int main(int count, char **arguments) {
  cl_platform_id platform;
  cl_device_id device;
  cl_uint number;
  if (clGetPlatformIDs(1, &platform, NULL)) return 1;                            // handled
  if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL)) return 1;  // handled
  clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, 4, &number, NULL);        // ignored
  if (clGetDeviceInfo(device, CL_DEVICE_VENDOR_ID, 4, &number, NULL))            // handled
    puts("error: no vendor");
  if (count > 1 && clGetPlatformInfo(platform, CL_PLATFORM_NAME, 0, NULL, &(size_t){0}))
    for (fork();;) pause();
  if (clGetDeviceInfo(device, CL_DEVICE_MAX_SAMPLERS, 4, &number, NULL))  // ignored
    puts("none");
  else
    clGetPlatformIDs(0, NULL, &number);                                      // ignored
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);  // handled
  if (!context) return give_up(NULL, NULL);
  cl_mem first = clCreateBuffer(context, 0, 64, NULL, NULL);  // handled
  if (!first) return give_up(context, NULL);
  cl_mem second = clCreateBuffer(context, 0, 64, NULL, NULL);  // leaked
  if (!second) return give_up(context, NULL);
  volatile int *shared = clSVMAlloc(context, 0, 64, 0);  // crashed
  *shared = 1;
  clSVMFree(context, (void *)shared);
  if (clReleaseMemObject(second)) return give_up(context, first);  // handled
  clReleaseMemObject(first);                                       // ignored
  clReleaseContext(context);                                       // ignored
  printf("done at %d\n", getpid());
}
