// Kernels with arguments of several sizes, and host code that launches them.
#include <hip/hip_runtime_api.h>

#define __global__ __attribute__((global))

struct Range {
  int first;
  int last;
  double step;
};

template <class T> __global__ void saxpy(T a, T *x, char sign, Range range) {
  x[range.first] = a * sign + range.step;
}
template __global__ void saxpy<float>(float, float *, char, Range);

#define FOUR(p) short p##0, short p##1, short p##2, short p##3
extern "C" __global__ void many(FOUR(a), FOUR(b), FOUR(c), FOUR(d), FOUR(e)) {}
extern "C" __global__ void none() {}

#ifndef __HIP_DEVICE_COMPILE__
int main() {
  float a = 2.5f, *x = (float *)0x1000;
  char sign = -1;
  Range range = {3, 9, 0.5};
  hipMalloc((void **)&x, 64);
  saxpy<<<dim3(4, 2), dim3(64), 16>>>(a, x, sign, range);
  many<<<1, 1>>>(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19);
  none<<<1, 1>>>();
  // With no device, a real runtime refuses the configuration, and <<<>>> launches nothing.
  void *arguments[] = {&a, &x, &sign, &range};
  hipLaunchKernel((void *)saxpy<float>, dim3(4, 2), dim3(64), arguments, 16, nullptr);
}
#endif
