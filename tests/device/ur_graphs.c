/* Records two fills, as a command buffer and then by capture, and replays each three times. */
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <ur_api.h>

#define OK(call) \
  do { \
    ur_result_t status_ = (call); \
    if (status_) fprintf(stderr, "%s: %d\n", #call, status_), exit(2); \
  } while (0)

enum { SIZE = 1 << 20 };

int main(void) {
  ur_adapter_handle_t adapter;
  ur_platform_handle_t platform;
  ur_device_handle_t device;
  ur_context_handle_t context;
  ur_queue_handle_t queue;
  ur_event_handle_t event;
  char *memory, pattern = 7;
  OK(urLoaderInit(0, NULL));
  OK(urAdapterGet(1, &adapter, NULL));
  OK(urPlatformGet(adapter, 1, &platform, NULL));
  OK(urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &device, NULL));
  OK(urContextCreate(1, &device, NULL, &context));
  OK(urQueueCreate(context, device, NULL, &queue));
  OK(urUSMSharedAlloc(context, device, NULL, NULL, SIZE, (void **)&memory));

  ur_exp_command_buffer_desc_t description = {UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_DESC};
  ur_exp_command_buffer_handle_t buffer;
  OK(urCommandBufferCreateExp(context, device, &description, &buffer));
  for (int i = 0; i < 2; i++)
    OK(urCommandBufferAppendUSMFillExp(buffer, memory, &pattern, 1, SIZE, 0, NULL, 0, NULL, NULL,
                                       NULL, NULL));
  OK(urCommandBufferFinalizeExp(buffer));
  OK(urEnqueueCommandBufferExp(queue, buffer, 0, NULL, &event));
  for (int i = 0; i < 2; i++) OK(urEnqueueCommandBufferExp(queue, buffer, 1, &event, NULL));
  OK(urQueueFinish(queue));
  uint64_t end;
  printf("%d %d\n", *memory,
         urEventGetProfilingInfo(event, UR_PROFILING_INFO_COMMAND_END, 8, &end, NULL));
  OK(urEventRelease(event));
  OK(urCommandBufferReleaseExp(buffer));

  ur_exp_graph_handle_t graph;
  ur_exp_executable_graph_handle_t executable;
  *memory = 0;
  OK(urEnqueueUSMFill(queue, memory + 8, 1, &pattern, 8, 0, NULL, NULL));
  OK(urQueueBeginGraphCaptureExp(queue));
  for (int i = 0; i < 2; i++) OK(urEnqueueUSMFill(queue, memory, 1, &pattern, SIZE, 0, NULL, NULL));
  OK(urQueueEndGraphCaptureExp(queue, &graph));
  OK(urGraphInstantiateGraphExp(graph, &executable));
  printf("%d\n", *memory);
  for (int i = 0; i < 3; i++) OK(urEnqueueGraphExp(queue, executable, 0, NULL, NULL));
  OK(urQueueFinish(queue));
  printf("%d\n", *memory);
  OK(urGraphExecutableGraphDestroyExp(executable));
  OK(urGraphDestroyExp(graph));
  OK(urUSMFree(context, memory));
  OK(urQueueRelease(queue));
  OK(urContextRelease(context));
  OK(urAdapterRelease(adapter));
}
