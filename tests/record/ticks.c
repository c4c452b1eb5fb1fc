/* For each number on its input, makes that many marked OpenCL calls, and prints "done". */
#include <CL/cl.h>
#include <stdio.h>

int main(void) {
  cl_platform_id platform;
  char name[256];
  if (clGetPlatformIDs(1, &platform, NULL)) return 1;
  setlinebuf(stdout);
  for (int count; scanf("%d", &count) == 1; puts("done"))
    while (count--) clGetPlatformInfo(platform, CL_PLATFORM_NAME, sizeof name, name, NULL);
}
