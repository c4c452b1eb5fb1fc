/* usage: cl_mixed CALLS. Four threads, 64 kernels, and twenty calls a step:
 * buffers of many sizes, events, copies, queries and one failure. */
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 4, KERNELS = 64, KEPT = 500 };
static cl_device_id device;
static cl_context context;
static cl_program program;
static long steps;

static void *work(void *unused) {
  cl_command_queue queue =
      clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  cl_kernel kernels[KERNELS];
  cl_mem kept[KEPT];
  char name[16], host[64] = {0};
  for (int i = 0; i < KERNELS; i++) {
    snprintf(name, sizeof name, "k%d", i);
    kernels[i] = clCreateKernel(program, name, NULL);
  }
  for (int i = 0; i < KEPT; i++)
    kept[i] = clCreateBuffer(context, 0, 64, NULL, NULL);
  for (long step = 0; step < steps; step++) {
    cl_kernel kernel = kernels[step * 7 % KERNELS];
    cl_mem *old = &kept[step % KEPT];
    cl_mem new = clCreateBuffer(context, 0, 64 + step % 97 * 16, NULL, NULL);
    cl_event written, ran;
    size_t size = 1 + step % 16, answer;
    int value = (int)step;
    clEnqueueWriteBuffer(queue, new, CL_FALSE, 0, sizeof host, host, 0, NULL,
                         &written);
    clSetKernelArg(kernel, 0, sizeof new, &new);
    clSetKernelArg(kernel, 1, sizeof *old, old);
    clSetKernelArg(kernel, 2, sizeof value, &value);
    clGetKernelWorkGroupInfo(kernel, device, CL_KERNEL_WORK_GROUP_SIZE,
                             sizeof answer, &answer, NULL);
    if (clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 1, &written,
                               &ran))
      exit(1);
    clGetEventInfo(ran, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof value, &value,
                   NULL);
    clGetMemObjectInfo(new, CL_MEM_SIZE, sizeof answer, &answer, NULL);
    clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof answer,
                    &answer, NULL);
    clGetDeviceInfo(device, 0, 0, NULL, NULL);
    clGetKernelInfo(kernel, CL_KERNEL_FUNCTION_NAME, sizeof name, name, NULL);
    clRetainMemObject(new);
    clEnqueueCopyBuffer(queue, new, *old, 0, 0, 64, 0, NULL, NULL);
    step % 50 ? clFlush(queue) : clFinish(queue);
    clReleaseEvent(written);
    clReleaseEvent(ran);
    clReleaseMemObject(new);
    clReleaseMemObject(*old);
    clGetCommandQueueInfo(queue, CL_QUEUE_REFERENCE_COUNT, sizeof value, &value,
                          NULL);
    *old = new;
  }
  clFinish(queue);
  for (int i = 0; i < KEPT; i++)
    clReleaseMemObject(kept[i]);
  for (int i = 0; i < KERNELS; i++)
    clReleaseKernel(kernels[i]);
  clReleaseCommandQueue(queue);
  return NULL;
}

int main(int count, char **arguments) {
  static char text[KERNELS * 100];
  const char *source = text;
  cl_platform_id platform;
  pthread_t threads[THREADS];
  steps = atol(arguments[1]) / 20 / THREADS;
  for (int i = 0, at = 0; i < KERNELS; i++)
    at += sprintf(
        text + at,
        "kernel void k%d(global int *a, global int *b, int n) { *a = n; }", i);
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 1, &device, NULL, NULL, NULL);
  for (int i = 0; i < THREADS; i++)
    pthread_create(&threads[i], NULL, work, NULL);
  for (int i = 0; i < THREADS; i++)
    pthread_join(threads[i], NULL);
  clReleaseProgram(program);
  clReleaseContext(context);
}
