/* Preloaded, it puts an LTTng-UST entry and exit tracepoint around each timed call. */
#define _GNU_SOURCE
#define LTTNG_UST_TRACEPOINT_CREATE_PROBES
#define LTTNG_UST_TRACEPOINT_DEFINE
#include <dlfcn.h>

#include "lttng_events.h"

#define NEXT(function)                                \
  ({                                                  \
    static __typeof__(function) *next;                \
    if (!next) next = dlsym(RTLD_NEXT, #function);    \
    next;                                             \
  })

int clSetKernelArg(void *kernel, uint32_t index, size_t size, const void *value) {
  lttng_ust_tracepoint(peer, set_arg, kernel, index, size, value);
  int status = NEXT(clSetKernelArg)(kernel, index, size, value);
  lttng_ust_tracepoint(peer, returned, status);
  return status;
}

int clEnqueueNDRangeKernel(void *queue, void *kernel, uint32_t dims, const size_t *offset,
                           const size_t *global, const size_t *local, uint32_t waits,
                           const uintptr_t *after, void **event) {
  if (offset) /* the launch that cl_calls warms up with has none */
    lttng_ust_tracepoint(peer, launch, queue, kernel, dims, offset, global, local, waits, after);
  int status =
      NEXT(clEnqueueNDRangeKernel)(queue, kernel, dims, offset, global, local, waits, after, event);
  if (offset) lttng_ust_tracepoint(peer, answered, status, sizeof *event, event);
  return status;
}

int urAdapterGetInfo(void *adapter, int name, size_t size, void *value, size_t *size_ret) {
  lttng_ust_tracepoint(peer, get_info, adapter, name, size);
  int status = NEXT(urAdapterGetInfo)(adapter, name, size, value, size_ret);
  lttng_ust_tracepoint(peer, answered, status, size, value);
  return status;
}

int hipRuntimeGetVersion(int *value) {
  lttng_ust_tracepoint(peer, get_version);
  int status = NEXT(hipRuntimeGetVersion)(value);
  lttng_ust_tracepoint(peer, answered, status, sizeof *value, value);
  return status;
}
