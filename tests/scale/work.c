/* usage: work STEPS [die]. Each step launches a kernel, waits, and makes a call
 * that fails. Built with MPI, rank 2 takes five times the steps. */
#include <signal.h>
#include <stdlib.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

#include "../support/opencl.h"

static void die(cl_program program, void *data) { raise(SIGKILL); }

int main(int count, char **arguments) {
  long steps = atol(arguments[1]);
#ifdef WITH_MPI
  int rank;
  MPI_Init(&count, &arguments);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  steps *= rank == 2 ? 5 : 1;
#endif
  const char *source = "kernel void bump(global int *a) { *a += 1; }";
  size_t one = 1;
  int value = 0;
  struct session cl = open_session(source, "bump", NULL);
  cl_mem buffer = clCreateBuffer(cl.context, 0, sizeof value, NULL, NULL);
  for (long step = 0; step < steps; step++) {
    clSetKernelArg(cl.kernel, 0, sizeof buffer, &buffer);
    clEnqueueNDRangeKernel(cl.queue, cl.kernel, 1, NULL, &one, NULL, 0, NULL,
                           NULL);
    clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, 0, sizeof value, &value, 0,
                        NULL, NULL);
    clGetPlatformInfo(cl.platform, 0, 0, NULL, NULL);
  }
  clReleaseKernel(cl.kernel);
  if (count > 2)
    clBuildProgram(cl.program, 1, &cl.device, NULL, die, NULL);
#ifdef WITH_MPI
  MPI_Barrier(MPI_COMM_WORLD);
  clFinish(cl.queue);
  MPI_Finalize();
#endif
}
