/* An OpenCL driver for the ICD loader, which reaches the rest through each handle's table. */
#include "mock/interface.h"

EXPORT void *clGetExtensionFunctionAddress(const char *name) {
  return urtrace_mock_opencl_function(name);
}

EXPORT int32_t clIcdGetPlatformIDsKHR(u32 capacity, void *platforms, u32 *count) {
  __typeof__(clIcdGetPlatformIDsKHR) *function = urtrace_mock_opencl_function(__func__);
  return function(capacity, platforms, count);
}
