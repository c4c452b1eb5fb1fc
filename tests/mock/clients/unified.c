/* Uses every adapter of a loader, and prints what it saw. RELEASE is such as 20253. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ur_api.h>

#define OK(call)                                                      \
  do {                                                                \
    ur_result_t result = (call);                                      \
    if (result) fprintf(stderr, "%s: %d\n", #call, result), exit(1); \
  } while (0)

static void use(ur_adapter_handle_t adapter) {
  ur_platform_handle_t platform;
  ur_device_handle_t devices[8], device, asked;
  uint32_t count, backend, references;
#if RELEASE < 20253
  OK(urPlatformGet(&adapter, 1, 1, &platform, NULL));
#else
  OK(urPlatformGet(adapter, 1, &platform, NULL));
#endif
  OK(urPlatformGetInfo(platform, UR_PLATFORM_INFO_BACKEND, 4, &backend, NULL));
  OK(urDeviceGet(platform, UR_DEVICE_TYPE_GPU, 8, devices, &count));
  device = devices[count - 1];
  ur_context_handle_t context;
  ur_queue_handle_t queue;
  ur_queue_properties_t timed = {UR_STRUCTURE_TYPE_QUEUE_PROPERTIES, NULL,
                                 UR_QUEUE_FLAG_PROFILING_ENABLE};
  OK(urContextCreate(1, &device, NULL, &context));
  OK(urQueueCreate(context, device, &timed, &queue));
  OK(urQueueRetain(queue));
  OK(urQueueGetInfo(queue, UR_QUEUE_INFO_REFERENCE_COUNT, 4, &references, NULL));
  OK(urQueueGetInfo(queue, UR_QUEUE_INFO_DEVICE, sizeof asked, &asked, NULL));

  char text[] = "0123456789abcdef", back[17] = "", *memory;
  ur_mem_handle_t buffer;
  OK(urUSMDeviceAlloc(context, device, NULL, NULL, 16, (void **)&memory));
  OK(urMemBufferCreate(context, UR_MEM_FLAG_READ_WRITE, 16, NULL, &buffer));
  OK(urEnqueueUSMMemcpy(queue, 0, memory, text, 16, 0, NULL, NULL));
  OK(urEnqueueUSMFill(queue, memory + 4, 2, "xy", 4, 0, NULL, NULL));
  OK(urEnqueueMemBufferWrite(queue, buffer, 0, 0, 16, memory, 0, NULL, NULL));
  OK(urEnqueueMemBufferReadRect(queue, buffer, 1, (ur_rect_offset_t){3, 0, 0},
                                (ur_rect_offset_t){0}, (ur_rect_region_t){4, 2, 1}, 8, 16, 4, 8,
                                back, 0, NULL, NULL));

  ur_program_handle_t program;
  ur_kernel_handle_t kernel;
  ur_event_handle_t event;
  size_t size = 64, zero = 0;
  uint64_t start, end;
  OK(urProgramCreateWithIL(context, "il", 2, NULL, &program));
  OK(urProgramBuild(context, program, ""));
  OK(urKernelCreate(program, "step", &kernel));
#if RELEASE >= 20260
  OK(urEnqueueKernelLaunchWithArgsExp(queue, kernel, 1, &zero, &size, NULL, 0, NULL, NULL, 0, NULL,
                                      &event));
#elif RELEASE == 20253
  OK(urEnqueueKernelLaunch(queue, kernel, 1, &zero, &size, NULL, 0, NULL, 0, NULL, &event));
#else
  OK(urEnqueueKernelLaunch(queue, kernel, 1, &zero, &size, NULL, 0, NULL, &event));
#endif
  OK(urEventWait(1, &event));
  OK(urEventGetProfilingInfo(event, UR_PROFILING_INFO_COMMAND_START, 8, &start, NULL));
  OK(urEventGetProfilingInfo(event, UR_PROFILING_INFO_COMMAND_END, 8, &end, NULL));

  int past_the_end = urEnqueueUSMMemcpy(queue, 1, memory + 1, text, 16, 0, NULL, NULL);
  OK(urUSMFree(context, memory));
  int after_free = urEnqueueUSMMemcpy(queue, 1, memory, text, 16, 0, NULL, NULL);
  int twice = urUSMFree(context, memory);
  printf("backend=%u devices=%u references=%u same=%d read=%s kernel=%d faults=%d,%d,%d\n", backend,
         count, references, asked == device, back, (int)(end - start),
         past_the_end == UR_RESULT_ERROR_INVALID_SIZE, after_free == UR_RESULT_ERROR_INVALID_VALUE,
         twice == UR_RESULT_ERROR_INVALID_VALUE);
}

int main(void) {
  ur_adapter_handle_t adapters[4];
  uint32_t count;
  OK(urLoaderInit(0, NULL));
  OK(urAdapterGet(0, NULL, &count));
  OK(urAdapterGet(count, adapters, NULL));
  for (uint32_t i = 0; i < count; i++) use(adapters[i]);
}
