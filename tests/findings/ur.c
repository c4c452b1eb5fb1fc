/* usage: ur SCENE FAULTY. Each scene has a fault that is planted if FAULTY
 * is 1. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <ur_api.h>

#define SCENE(name) if (!strcmp(arguments[1], name))

int main(int count, char **arguments) {
  static char host[4096];
  int faulty = atoi(arguments[2]);
  ur_adapter_handle_t adapters[8];
  ur_platform_handle_t platform = NULL;
  ur_device_handle_t device;
  ur_context_handle_t context;
  ur_queue_handle_t queue;
  ur_mem_handle_t buffer;
  uint32_t found = 0, platforms = 0;
  char *memory;
  urLoaderInit(0, NULL);
  urAdapterGet(0, NULL, &found);
  urAdapterGet(found, adapters, NULL);
  for (uint32_t i = 0; i < found && !platform; i++) {
    urPlatformGet(adapters[i], 0, NULL, &platforms);
    if (platforms)
      urPlatformGet(adapters[i], 1, &platform, NULL);
  }
  urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &device, NULL);
  urContextCreate(1, &device, NULL, &context);
  urQueueCreate(context, device, NULL, &queue);
  urUSMDeviceAlloc(context, device, NULL, NULL, 1000, (void **)&memory);
  urMemBufferCreate(context, UR_MEM_FLAG_READ_WRITE, 2000, NULL, &buffer);
  SCENE("leak") {
    void *lost;
    urUSMSharedAlloc(context, device, NULL, NULL, 300, &lost);
    if (!faulty)
      urUSMFree(context, lost);
  }
  SCENE("overrun")
  urEnqueueMemBufferRead(queue, buffer, 1, 1990, 10 + faulty, host, 0, NULL,
                         NULL);
  SCENE("overrun_usm")
  urEnqueueUSMMemcpy(queue, 1, host, memory + 990, 10 + faulty, 0, NULL, NULL);
  SCENE("double_release") if (faulty) urUSMFree(context, memory);
  SCENE("failure")
  if (faulty)
    urEnqueueMemBufferFill(queue, buffer, host, 4, 1, 8, 0, NULL, NULL);
  urQueueFinish(queue);
  urUSMFree(context, memory);
  urMemRelease(buffer);
  urQueueRelease(queue);
  urContextRelease(context);
  for (uint32_t i = 0; i < found; i++)
    urAdapterRelease(adapters[i]);
  urLoaderTearDown();
}
