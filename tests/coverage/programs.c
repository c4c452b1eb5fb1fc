/* Builds one source twice, with callbacks, and writes the last binary to standard output. */
#include <CL/cl.h>
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void built(cl_program program, void *data) { ++*(int *)data; }

int main(void) {
  static char source[100000] = "kernel void k(global int *x) { *x = 1; }", options[20000];
  memset(source + strlen(source), ' ', 90000);
  memset(options, ' ', sizeof options - 1);
  cl_platform_id platform;
  cl_device_id device;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_program programs[2];
  volatile int builds[2] = {0};
  for (int i = 0; i < 2; i++) {
    programs[i] = clCreateProgramWithSource(context, 1, &(const char *){source}, NULL, NULL);
    assert(!clBuildProgram(programs[i], 1, &device, i ? "" : options, built, (void *)&builds[i]));
    while (!builds[i]) continue;
  }
  size_t size;
  assert(!clGetProgramInfo(programs[0], CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
  assert(!clGetProgramInfo(programs[1], CL_PROGRAM_BINARY_SIZES, sizeof size, &size, NULL));
  void *binary = malloc(size), *other = malloc(4 * size);
  assert(!clGetProgramInfo(programs[1], CL_PROGRAM_BINARIES, sizeof binary, &binary, NULL));
  assert(!clGetProgramInfo(programs[0], CL_PROGRAM_BINARIES, sizeof other, &other, NULL));
  assert(clGetProgramInfo(programs[1], CL_PROGRAM_BINARIES, 1, &binary, NULL));
  fwrite(binary, 1, size, stdout);
}
