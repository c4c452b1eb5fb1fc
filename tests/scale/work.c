/* usage: work STEPS [die]. Each step launches a kernel, waits, and makes a call
 * that fails. Built with MPI, rank 2 takes five times the steps. */
#include <CL/cl.h>
#include <signal.h>
#include <stdlib.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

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
  cl_platform_id platform;
  cl_device_id device;
  size_t one = 1;
  int value = 0;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue =
      clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  cl_program program =
      clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 1, &device, NULL, NULL, NULL);
  cl_kernel kernel = clCreateKernel(program, "bump", NULL);
  cl_mem buffer = clCreateBuffer(context, 0, sizeof value, NULL, NULL);
  for (long step = 0; step < steps; step++) {
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof value, &value, 0,
                        NULL, NULL);
    clGetPlatformInfo(platform, 0, 0, NULL, NULL);
  }
  clReleaseKernel(kernel);
  if (count > 2)
    clBuildProgram(program, 1, &device, NULL, die, NULL);
#ifdef WITH_MPI
  MPI_Barrier(MPI_COMM_WORLD);
  clFinish(queue);
  MPI_Finalize();
#endif
}
