/* Arguments that the loader rejects for their null handle, without reading them. */
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

#include "marker.h"

#define SHOW(call) printf("%ld\n", (long)(call))

int main(void) {
  char *pages = mmap(NULL, 3 * 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  memset(pages, 'x', 4096);
  mprotect(pages + 4096, 4096, PROT_NONE);
  munmap(pages + 2 * 4096, 4096);
  long on_stack[4] = {1, 2, 3, 4};
  void *pointers[] = {NULL, (void *)8, (void *)-8, (void *)(1ul << 63), pages + 4096 - 20,
                      pages + 4096 - 1, pages + 4096, pages + 2 * 4096, on_stack, malloc(8)};
  size_t sizes[] = {0, 1, 3, 4096, 1u << 31, -1u, 1ul << 61, -1ul};
  cl_int error;
  for (size_t p = 0; p < sizeof pointers / sizeof *pointers; p++)
    for (size_t s = 0; s < sizeof sizes / sizeof *sizes; s++) {
      void *bad = pointers[p];
      size_t size = sizes[s];
      SHOW(clSetKernelArg(NULL, 0, size, bad));
      SHOW(clEnqueueNDRangeKernel(NULL, NULL, size, bad, bad, bad, size, bad, bad));
      SHOW(clGetDeviceInfo(NULL, CL_DEVICE_NAME, size, bad, bad));
      SHOW(clCreateKernel(NULL, bad, &error));
      SHOW(clCreateProgramWithSource(NULL, size, bad, NULL, NULL));
      SHOW(clCreateProgramWithSource(NULL, 1, (const char **)&bad, &size, NULL));
      SHOW(clCreateProgramWithBinary(NULL, size, bad, bad, bad, bad, &error));
      SHOW(clCreateProgramWithIL(NULL, bad, size, &error));
      SHOW(clCreateCommandQueueWithProperties(NULL, NULL, bad, &error));
      SHOW(clCreateImage(NULL, 0, bad, bad, bad, &error));
    }
}
