/* Has clpeak transfer 128 MiB at a time in place of 2 GiB, so that it can be run many times. */
#define _GNU_SOURCE
#include <CL/cl.h>
#include <dlfcn.h>

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info name, size_t size, void *value,
                       size_t *size_out) {
  __typeof__(&clGetDeviceInfo) next = dlsym(RTLD_NEXT, __func__);
  cl_int status = next(device, name, size, value, size_out);
  if (!status && value && name == CL_DEVICE_MAX_MEM_ALLOC_SIZE) *(cl_ulong *)value = 256 << 20;
  return status;
}
