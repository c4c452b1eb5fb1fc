/* Calls that are nearly alike, in a seeded order. Some hold text that looks
 * like a handle's name. */
#define CL_TARGET_OPENCL_VERSION 300
#include <stdio.h>
#include <stdlib.h>

#include "../support/opencl.h"
#include "urtrace.h"

enum { BUFFERS = 120, STEPS = 6000 };
static const char *SOURCE = "kernel void a(global int *x, long n) {}"
                            "kernel void b(global int *x, long n) {}";

int main(void) {
  struct session cl = open_session(SOURCE, "a", NULL);
  cl_command_queue queue = cl.queue;
  cl_kernel kernels[] = {cl.kernel, clCreateKernel(cl.program, "b", NULL)};
  cl_mem buffers[BUFFERS];
  for (int i = 0; i < BUFFERS; i++)
    buffers[i] = clCreateBuffer(cl.context, 0, 64, NULL, NULL);
  cl_event events[2];
  for (int i = 0; i < 2; i++)
    clEnqueueMarkerWithWaitList(queue, 0, NULL, &events[i]);
  static char host[8192];

  for (int step = 0; step < STEPS; step++) {
    const char *range =
        (const char *[]){"plain", "buffer#1", "buffer#17"}[step / 100 % 3];
    if (step % 100 == 0)
      urtrace_begin(range);
    cl_mem *one = &buffers[rand() % (rand() % 2 ? BUFFERS : 20)],
           other = buffers[rand() % 20];
    cl_event waits[] = {events[rand() % 2], events[rand() % 2]};
    cl_long value = rand() % 3;
    switch (rand() % 6) {
    case 0:
      clSetKernelArg(kernels[rand() % 2], 0, sizeof *one, one);
      break;
    case 1: /* the same size, and a handle or not */
      clSetKernelArg(kernels[rand() % 2], 1, 8,
                     rand() % 2 ? (void *)one : &value);
      break;
    case 2: /* which fails if they are the same buffer */
      clEnqueueCopyBuffer(queue, *one, other, 0, 0, 4, 0, NULL, NULL);
      break;
    case 3:
      clEnqueueReadBuffer(queue, *one, CL_TRUE, 0, 4,
                          value ? host + rand() % 8000 : NULL, 2, waits,
                          &events[rand() % 2]);
      break;
    case 4:
      clGetMemObjectInfo(*one, value ? CL_MEM_SIZE : CL_MEM_CONTEXT, 8, host,
                         NULL);
      break;
    default:
      clEnqueueFillBuffer(queue, *one, &value, 8, 0, 8, 0, NULL, NULL);
    }
    if (step % 100 == 80)
      urtrace_end(range);
  }
  return clFinish(queue);
}
