#define __HIP_PLATFORM_AMD__
#include <hip/hip_runtime_api.h>
#include <stdio.h>

int main(void) {
  for (int i = 0; i < 3; i++) {
    void *memory = &i;
    hipError_t error = hipMalloc(&memory, 1 << 20), peeked = hipPeekAtLastError();
    hipError_t taken = hipGetLastError(), again = hipGetLastError();
    printf("%d %s %d %d %d\n", error, memory ? "set" : "null", peeked, taken, again);
  }
}
