/* As Arm Compute Library does it: defines OpenCL's functions, which load the real ones. */
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdlib.h>

static void *real(const char *name) {
  return dlsym(dlopen(getenv("DRIVER"), RTLD_LAZY | RTLD_LOCAL), name);
}
#define REAL(name) ((__typeof__(&name))real(#name))

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count) {
  return REAL(clGetPlatformIDs)(room, platforms, count);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room,
                      cl_device_id *devices, cl_uint *count) {
  return REAL(clGetDeviceIDs)(platform, type, room, devices, count);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info query, size_t room, void *value,
                       size_t *size) {
  return REAL(clGetDeviceInfo)(device, query, room, value, size);
}
