/* Learns that its fills are done only from reference counts, which must fall back. */
#include <CL/cl.h>
#include <stdio.h>
#include <unistd.h>

static cl_context context;
static cl_command_queue queue;
static cl_mem memory;

static cl_uint references(int object) {
  cl_uint count = 0;
  if (object == 0) clGetCommandQueueInfo(queue, CL_QUEUE_REFERENCE_COUNT, 4, &count, NULL);
  if (object == 1) clGetContextInfo(context, CL_CONTEXT_REFERENCE_COUNT, 4, &count, NULL);
  if (object == 2) clGetMemObjectInfo(memory, CL_MEM_REFERENCE_COUNT, 4, &count, NULL);
  return count;
}

int main(void) {
  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  memory = clCreateBuffer(context, 0, 64, NULL, NULL);
  for (int object = 0; object < 3; object++) {
    cl_uint before = references(object);
    for (int i = 0; i < 50; i++) clEnqueueFillBuffer(queue, memory, &i, 4, 0, 64, 0, NULL, NULL);
    clFlush(queue);
    /* A runtime may keep the last event or two itself. */
    for (int tries = 0; tries < 1000 && references(object) > before + 3; tries++) usleep(10000);
    printf("%d", references(object) <= before + 3);
    clFinish(queue);
  }
}
