/* What OpenCL programs start and end with: a kernel, and a queue on the first device. */
#include <CL/cl.h>

struct session {
  cl_platform_id platform;
  cl_device_id device;
  cl_context context;
  cl_command_queue queue;
  cl_program program;
  cl_kernel kernel;
};

static inline struct session open_session(const char *source, const char *kernel,
                                          const cl_queue_properties *properties) {
  struct session cl;
  clGetPlatformIDs(1, &cl.platform, NULL);
  clGetDeviceIDs(cl.platform, CL_DEVICE_TYPE_ALL, 1, &cl.device, NULL);
  cl.context = clCreateContext(NULL, 1, &cl.device, NULL, NULL, NULL);
  cl.queue = clCreateCommandQueueWithProperties(cl.context, cl.device, properties, NULL);
  cl.program = clCreateProgramWithSource(cl.context, 1, &source, NULL, NULL);
  clBuildProgram(cl.program, 1, &cl.device, NULL, NULL, NULL);
  cl.kernel = clCreateKernel(cl.program, kernel, NULL);
  return cl;
}

static inline void close_session(struct session cl) {
  clReleaseKernel(cl.kernel);
  clReleaseProgram(cl.program);
  clReleaseCommandQueue(cl.queue);
  clReleaseContext(cl.context);
}
