/* Looks extension functions up for each of two platforms, calls them, and prints what it saw. */
#include <CL/cl_ext.h>
#include <assert.h>
#include <stdio.h>

#define FIND(name) ((name##_fn)clGetExtensionFunctionAddressForPlatform(platforms[i], #name))
typedef void *(*clNoSuchFunctionKHR_fn)(void);
typedef cl_int (*clGetDeviceFunctionPointerINTEL_fn)(cl_device_id, cl_program, const char *,
                                                     cl_ulong *);

int main(void) {
  cl_platform_id platforms[2];
  cl_uint count;
  assert(!clGetPlatformIDs(2, platforms, &count) && count == 2);
  for (int i = 0; i < 2; i++) {
    char name[256];
    cl_device_id device;
    cl_int status;
    clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, sizeof name, name, NULL);
    clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    printf("%s: %d %d %d", name, !!FIND(clHostMemAllocINTEL), !!FIND(clCreateCommandBufferKHR),
           !!FIND(clNoSuchFunctionKHR));

    /* Both drivers have this one. */
    cl_platform_id own = NULL;
    FIND(clIcdGetPlatformIDsKHR)(1, &own, NULL);
    printf(" %d", own == platforms[i]);

    if (FIND(clHostMemAllocINTEL)) {
      void *memory = FIND(clHostMemAllocINTEL)(context, NULL, 4096, 0, &status);
      printf(" %d %d", status, FIND(clMemFreeINTEL)(context, memory));
      printf(" %d", FIND(clGetDeviceFunctionPointerINTEL)(device, NULL, "f", &(cl_ulong){0}));
    } else {
      cl_mem buffer = clCreateBuffer(context, 0, 64, NULL, NULL);
      cl_command_buffer_khr commands = FIND(clCreateCommandBufferKHR)(1, &queue, NULL, &status);
      printf(" %d %d", status,
             FIND(clCommandCopyBufferKHR)(commands, NULL, buffer, buffer, 0, 32, 8, 0, NULL, NULL,
                                          NULL));
    }
    puts("");
  }
}
