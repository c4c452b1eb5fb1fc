/* usage: work LAUNCHES BYTES VALUE. Prints what the runtime itself reports, as
 * "NAME NUMBER". */
#include <stdio.h>
#include <stdlib.h>

#include "../support/opencl.h"

static const char *source =
    "kernel void spin(global uint *a, global uint *b, int n) { uint x = a[0];"
    "  for (int i = 0; i < n; i++) x = x * x + i; b[0] = x; }";

static cl_ulong elapsed(cl_event event, cl_profiling_info from,
                        cl_profiling_info to) {
  cl_ulong start, end;
  clWaitForEvents(1, &event);
  clGetEventProfilingInfo(event, from, sizeof start, &start, NULL);
  clGetEventProfilingInfo(event, to, sizeof end, &end, NULL);
  return end - start;
}

static void print_references(cl_mem buffer) {
  cl_uint count;
  clGetMemObjectInfo(buffer, CL_MEM_REFERENCE_COUNT, sizeof count, &count,
                     NULL);
  printf("references %u\n", count);
}

int main(int count, char **arguments) {
  int launches = atoi(arguments[1]), bytes = atoi(arguments[2]),
      value = atoi(arguments[3]);
  cl_event events[launches], copy;
  size_t one = 1;
  cl_queue_properties profiled[] = {CL_QUEUE_PROPERTIES,
                                    CL_QUEUE_PROFILING_ENABLE, 0};
  struct session cl = open_session(source, "spin", profiled);

  cl_mem first = clCreateBuffer(cl.context, 0, 1000, NULL, NULL);
  print_references(first);
  for (int i = 0; i < 2; i++)
    clRetainMemObject(first), print_references(first);
  for (int i = 0; i < 2; i++)
    clReleaseMemObject(first), print_references(first);
  cl_mem buffer = clCreateBuffer(cl.context, 0, bytes, NULL, NULL);
  cl_mem part = clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                  &(cl_buffer_region){0, 128}, NULL);
  clReleaseMemObject(part);
  clReleaseMemObject(first);
  char *shared = clSVMAlloc(cl.context, 0, 4096, 0), *host = calloc(1, bytes);

  clEnqueueWriteBuffer(cl.queue, buffer, CL_TRUE, 0, bytes, host, 0, NULL,
                       &copy);
  printf("copy %lu\n",
         elapsed(copy, CL_PROFILING_COMMAND_START, CL_PROFILING_COMMAND_END));
  clSetKernelArg(cl.kernel, 0, sizeof buffer, &buffer);
  clSetKernelArg(cl.kernel, 2, sizeof value, &value);
  cl_event gate = clCreateUserEvent(cl.context, NULL);
  for (int i = 0; i < launches; i++) {
    if (i % 2 == 0)
      clSetKernelArgSVMPointer(cl.kernel, 1, shared + 128 * (i % 32));
    cl_kernel clone = i == 3 ? clCloneKernel(cl.kernel, NULL) : NULL;
    clEnqueueNDRangeKernel(cl.queue, clone ? clone : cl.kernel, 1, NULL, &one,
                           NULL, 1, &gate, events + i);
    if (clone)
      clReleaseKernel(clone);
  }
  clSetUserEventStatus(gate, CL_COMPLETE);
  for (int i = 0; i < launches; i++)
    printf("kernel %lu\n", elapsed(events[i], CL_PROFILING_COMMAND_START,
                                   CL_PROFILING_COMMAND_END));
  clFinish(cl.queue);
  clSVMFree(cl.context, shared);
  clReleaseMemObject(buffer);
}
