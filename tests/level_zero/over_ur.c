/* Unified Runtime on Intel's Level Zero adapter. RELEASE is such as 20253.
 * At the end it prints each object's address and the native handle that the adapter gives for it.
 */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <ur_api.h>

#define OK(call)                                                     \
  do {                                                               \
    ur_result_t result = (call);                                     \
    if (result) fprintf(stderr, "%s: %d\n", #call, result), exit(1); \
  } while (0)
#define NATIVE(kind, function, handle, ...)                      \
  do {                                                           \
    ur_native_handle_t native;                                   \
    OK(function(handle, ##__VA_ARGS__, &native));                \
    printf(kind " %zu %zu\n", (size_t)(handle), (size_t)native); \
  } while (0)
#define TWICE for (int i = 0; i < 2; i++)
#define LAUNCHES 6

static ur_platform_handle_t first_platform(ur_adapter_handle_t *adapters, uint32_t count) {
  ur_platform_handle_t platform;
  for (uint32_t i = 0, found; i < count; i++) {
#if RELEASE < 20253
    OK(urPlatformGet(adapters + i, 1, 1, &platform, &found));
#else
    OK(urPlatformGet(adapters[i], 1, &platform, &found));
#endif
    if (found) return platform;
  }
  exit(2);
}

static ur_event_handle_t launch(ur_queue_handle_t queue, ur_kernel_handle_t kernel,
                                ur_event_handle_t *after) {
  ur_event_handle_t event;
  size_t size = 64, zero = 0;
#if RELEASE >= 20260
  OK(urEnqueueKernelLaunchWithArgsExp(queue, kernel, 1, &zero, &size, NULL, 0, NULL, NULL, !!after,
                                      after, &event));
#elif RELEASE == 20253
  OK(urEnqueueKernelLaunch(queue, kernel, 1, &zero, &size, NULL, 0, NULL, !!after, after, &event));
#else
  OK(urEnqueueKernelLaunch(queue, kernel, 1, &zero, &size, NULL, !!after, after, &event));
#endif
  return event;
}

int main(void) {
  ur_adapter_handle_t adapters[4];
  ur_device_handle_t devices[2];
  ur_context_handle_t contexts[2];
  ur_queue_handle_t queues[2];
  ur_program_handle_t programs[2];
  ur_kernel_handle_t kernels[2];
  ur_event_handle_t events[LAUNCHES];
  void *memory[2];
  uint32_t count;
  OK(urLoaderInit(0, NULL));
  OK(urAdapterGet(0, NULL, &count));
  OK(urAdapterGet(count, adapters, NULL));
  ur_platform_handle_t platform = first_platform(adapters, count);
  OK(urDeviceGet(platform, UR_DEVICE_TYPE_GPU, 2, devices, NULL));
  TWICE {
    OK(urContextCreate(1, devices + i, NULL, contexts + i));
    OK(urQueueCreate(contexts[i], devices[i], NULL, queues + i));
    OK(urUSMDeviceAlloc(contexts[i], devices[i], NULL, NULL, 16, memory + i));
    OK(urProgramCreateWithIL(contexts[i], "\x03\x02\x23\x07", 4, NULL, programs + i));
    OK(urProgramBuild(contexts[i], programs[i], ""));
    OK(urKernelCreate(programs[i], i ? "second" : "first", kernels + i));
  }
  /* The adapter uses the events of these again. */
  for (int i = 0; i < LAUNCHES; i++) events[i] = launch(queues[i % 2], kernels[i % 2], NULL);
  TWICE {
    char back[17] = "";
    OK(urEnqueueUSMMemcpy(queues[i], 0, memory[i], "0123456789abcdef", 16, 0, NULL, NULL));
    OK(urEnqueueUSMFill(queues[i], (char *)memory[i] + 4, 2, "xy", 4, 0, NULL, NULL));
    OK(urEnqueueUSMMemcpy(queues[i], 1, back, memory[i], 16, 0, NULL, NULL));
    OK(urQueueFinish(queues[i]));
    puts(back);
  }
  for (int i = 0; i < LAUNCHES; i++) OK(urEventRelease(events[i]));
  for (int i = 0; i < LAUNCHES; i++)
    events[i] = launch(queues[i % 2], kernels[i % 2], i < 2 ? NULL : events + i - 2);
  for (int i = 0; i < LAUNCHES; i++) OK(urEventWait(1, events + i));
  TWICE OK(urQueueFinish(queues[i]));

  NATIVE("platform", urPlatformGetNativeHandle, platform);
  for (int i = 0; i < LAUNCHES; i++) NATIVE("event", urEventGetNativeHandle, events[i]);
  TWICE {
    int32_t is_immediate;
    NATIVE("device", urDeviceGetNativeHandle, devices[i]);
    NATIVE("context", urContextGetNativeHandle, contexts[i]);
    NATIVE("queue", urQueueGetNativeHandle, queues[i],
           &(ur_queue_native_desc_t){UR_STRUCTURE_TYPE_QUEUE_NATIVE_DESC, NULL, &is_immediate});
    NATIVE("program", urProgramGetNativeHandle, programs[i]);
    NATIVE("kernel", urKernelGetNativeHandle, kernels[i]);
  }

  for (int i = 0; i < LAUNCHES; i++) OK(urEventRelease(events[i]));
  TWICE {
    OK(urKernelRelease(kernels[i]));
    OK(urProgramRelease(programs[i]));
    OK(urUSMFree(contexts[i], memory[i]));
    OK(urQueueRelease(queues[i]));
    OK(urContextRelease(contexts[i]));
  }
  for (uint32_t i = 0; i < count; i++) OK(urAdapterRelease(adapters[i]));
}
