/* The least that any tracer must ask of the driver to time `cl_calls launch`: profiling, an event
 * for each launch, and its three times after the finish. It records nothing. */
#define _GNU_SOURCE
#include <CL/cl.h>
#include <dlfcn.h>

#define NEXT(name) \
  static __typeof__(&name) next; \
  if (!next) next = dlsym(RTLD_NEXT, #name)

static cl_event events[100]; /* the launches between two finishes */
static int count;

cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                    const cl_queue_properties *list,
                                                    cl_int *status) {
  NEXT(clCreateCommandQueueWithProperties);
  cl_queue_properties profiled[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
  return next(context, device, profiled, status);
}

cl_int clEnqueueNDRangeKernel(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions,
                              const size_t *offset, const size_t *global, const size_t *local,
                              cl_uint waits, const cl_event *after, cl_event *event) {
  NEXT(clEnqueueNDRangeKernel);
  return next(queue, kernel, dimensions, offset, global, local, waits, after, &events[count++]);
}

cl_int clFinish(cl_command_queue queue) {
  NEXT(clFinish);
  cl_int status = next(queue);
  for (int i = 0; i < count; i++) {
    cl_ulong time;
    status |= clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_QUEUED, 8, &time, NULL) |
              clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_START, 8, &time, NULL) |
              clGetEventProfilingInfo(events[i], CL_PROFILING_COMMAND_END, 8, &time, NULL) |
              clReleaseEvent(events[i]);
  }
  count = 0;
  return status;
}
