/* An OpenCL driver whose work is done at once. Like NVIDIA's, it forgets an empty property list.
 * A program can have it pause as it releases an event. */
#include <CL/cl.h>
#include <stdlib.h>
#include <string.h>

void (*on_release)(void);
int live_queues;

struct _cl_command_queue {
  size_t words;
  cl_queue_properties list[8];
};

static cl_int answer(const void *given, size_t size, void *value, size_t *size_out) {
  if (value) memcpy(value, given, size);
  if (size_out) *size_out = size;
  return 0;
}

cl_command_queue clCreateCommandQueueWithProperties(cl_context context, cl_device_id device,
                                                    const cl_queue_properties *list,
                                                    cl_int *status) {
  cl_command_queue queue = calloc(1, sizeof *queue);
  for (size_t i = 0; list && list[i]; i += 2) queue->words = i + 3;
  if (list) memcpy(queue->list, list, queue->words * sizeof *list);
  if (status) *status = 0;
  return live_queues++, queue;
}
cl_int clGetCommandQueueInfo(cl_command_queue queue, cl_command_queue_info name, size_t size,
                             void *value, size_t *size_out) {
  return answer(queue->list, queue->words * sizeof *queue->list, value, size_out);
}
cl_int clReleaseCommandQueue(cl_command_queue queue) { return live_queues--, free(queue), 0; }

cl_int clEnqueueTask(cl_command_queue queue, cl_kernel kernel, cl_uint count, const cl_event *after,
                     cl_event *event) {
  if (event) *event = malloc(1);
  return 0;
}
cl_int clGetEventInfo(cl_event event, cl_event_info name, size_t size, void *value, size_t *out) {
  return answer(&(cl_int){CL_COMPLETE}, sizeof(cl_int), value, out);
}
cl_int clGetEventProfilingInfo(cl_event event, cl_profiling_info name, size_t size, void *value,
                               size_t *size_out) {
  return answer(&(cl_ulong){name}, sizeof(cl_ulong), value, size_out);
}
cl_int clReleaseEvent(cl_event event) {
  if (on_release) on_release();
  return free(event), 0;
}

cl_int clGetPlatformIDs(cl_uint count, cl_platform_id *platforms, cl_uint *found) { return 0; }
cl_int clFinish(cl_command_queue queue) { return 0; }
cl_int clWaitForEvents(cl_uint count, const cl_event *events) { return 0; }
cl_int clRetainEvent(cl_event event) { return 0; }
cl_int clSetEventCallback(cl_event event, cl_int status, void (*callback)(cl_event, cl_int, void *),
                          void *data) {
  return 0;
}
