/* A Unified Runtime program for every release. It prints what it can see of profiling, and leaves
 * with no exit handlers, so that only what its waits harvested is timed. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <ur_api.h>

#define OK(call) \
  do { \
    ur_result_t status_ = (call); \
    if (status_) fprintf(stderr, "%s: %d\n", #call, status_), exit(2); \
  } while (0)

static char host[4096];

int main(void) {
  ur_adapter_handle_t adapters[8];
  ur_platform_handle_t platform = NULL;
  ur_device_handle_t device;
  ur_context_handle_t context;
  uint32_t count = 0, found = 0;
  OK(urLoaderInit(0, NULL));
  OK(urAdapterGet(0, NULL, &count));
  OK(urAdapterGet(count, adapters, NULL));
  for (uint32_t i = 0; i < count && !found; i++) {
#ifdef ADAPTER_LIST
#define ADAPTER &adapters[i], 1
#else
#define ADAPTER adapters[i]
#endif
    if (!urPlatformGet(ADAPTER, 0, NULL, &found) && found) OK(urPlatformGet(ADAPTER, 1, &platform, NULL));
  }
  OK(urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &device, NULL));
  OK(urContextCreate(1, &device, NULL, &context));
  void *memory;
  OK(urUSMDeviceAlloc(context, device, NULL, NULL, sizeof host, &memory));
  ur_queue_properties_t properties = {UR_STRUCTURE_TYPE_QUEUE_PROPERTIES};
  for (int turn = 0; turn < 3; turn++) {
    ur_queue_handle_t queue;
    ur_event_handle_t filled, read;
    properties.flags = turn == 2 ? UR_QUEUE_FLAG_PROFILING_ENABLE : 0;
    OK(urQueueCreate(context, device, turn ? &properties : NULL, &queue));
    OK(urEnqueueUSMFill(queue, memory, 4, host, 1024, 0, NULL, &filled));
    OK(urEnqueueUSMMemcpy(queue, false, memory, host, 512, 1, &filled, NULL));
    OK(urEnqueueUSMMemcpy(queue, false, host, (char *)memory + 64, 256, 0, NULL, &read));
    OK(turn ? urEventWait(1, &read) : urQueueFinish(queue));
    ur_queue_flags_t flags;
    uint32_t references;
    uint64_t end = 5;
    OK(urQueueGetInfo(queue, UR_QUEUE_INFO_FLAGS, sizeof flags, &flags, NULL));
    OK(urEventGetInfo(filled, UR_EVENT_INFO_REFERENCE_COUNT, 4, &references, NULL));
    ur_result_t status = urEventGetProfilingInfo(read, UR_PROFILING_INFO_COMMAND_END, 8, &end, NULL);
    printf("flags %u references %u profiling %d %d\n", flags, references, status, end == 5);
    OK(urEventRelease(filled));
    OK(urEventRelease(read));
    OK(urQueueRelease(queue));
  }
  fflush(stdout);
  _exit(0);
}
