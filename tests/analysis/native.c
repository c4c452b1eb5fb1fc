/* Makes UR objects and uses them, then prints each with the native handle that UR itself gives. */
#include <assert.h>
#include <stdbool.h>
#include <stdio.h>
#include <ur_api.h>

#define OK(call) assert((call) == UR_RESULT_SUCCESS)
#define SHOW(object, get, ...) \
  do { \
    ur_native_handle_t native; \
    OK(get(object, ##__VA_ARGS__, &native)); \
    printf("%zu %zu\n", (size_t)object, (size_t)native); \
  } while (0)

enum { MOST = 8 };

int main(void) {
  ur_adapter_handle_t adapters[MOST];
  ur_platform_handle_t platforms[MOST];
  ur_device_handle_t devices[MOST];
  ur_context_handle_t contexts[MOST];
  ur_queue_handle_t queues[MOST][2];
  ur_mem_handle_t buffers[MOST][3];
  ur_event_handle_t events[MOST][2];
  uint32_t adapter_count, count = 0;
  OK(urLoaderInit(0, NULL));
  OK(urAdapterGet(0, NULL, &adapter_count));
  OK(urAdapterGet(adapter_count, adapters, NULL));
#ifdef TAKES_ADAPTER_ARRAY
#define ADAPTER &adapters[i], 1
#else
#define ADAPTER adapters[i]
#endif
  for (uint32_t i = 0, found; i < adapter_count; i++, count += found) {
    OK(urPlatformGet(ADAPTER, 0, NULL, &found));
    if (found) OK(urPlatformGet(ADAPTER, found, platforms + count, NULL));
  }
  for (uint32_t i = 0; i < count; i++) {
    char text[1024];
    OK(urPlatformGetInfo(platforms[i], UR_PLATFORM_INFO_NAME, sizeof text, text, NULL));
    OK(urDeviceGet(platforms[i], UR_DEVICE_TYPE_ALL, 1, &devices[i], NULL));
    OK(urDeviceGetInfo(devices[i], UR_DEVICE_INFO_NAME, sizeof text, text, NULL));
    OK(urContextCreate(1, &devices[i], NULL, &contexts[i]));
    ur_queue_index_properties_t index = {UR_STRUCTURE_TYPE_QUEUE_INDEX_PROPERTIES, NULL, 0};
    struct { int stype; void *next; } unknown = {0x7654321, &index};
    ur_queue_properties_t properties = {UR_STRUCTURE_TYPE_QUEUE_PROPERTIES, &unknown, UR_QUEUE_FLAG_PROFILING_ENABLE};
    for (int j = 0; j < 2; j++) {
      OK(urQueueCreate(contexts[i], devices[i], &properties, &queues[i][j]));
      OK(urMemBufferCreate(contexts[i], UR_MEM_FLAG_READ_WRITE, 1024, NULL, &buffers[i][j]));
    }
    ur_buffer_region_t region = {UR_STRUCTURE_TYPE_BUFFER_REGION, NULL, 0, 128};
    OK(urMemBufferPartition(buffers[i][0], UR_MEM_FLAG_READ_WRITE, UR_BUFFER_CREATE_TYPE_REGION, &region, &buffers[i][2]));
    OK(urEnqueueMemBufferCopy(queues[i][0], buffers[i][1], buffers[i][0], 0, 0, 8, 0, NULL, &events[i][0]));
    OK(urEnqueueEventsWait(queues[i][1], 1, &events[i][0], &events[i][1]));
    OK(urEventWait(2, events[i]));
  }
  for (uint32_t i = 0; i < count; i++) {
    SHOW(platforms[i], urPlatformGetNativeHandle);
    SHOW(devices[i], urDeviceGetNativeHandle);
    SHOW(contexts[i], urContextGetNativeHandle);
    for (int j = 0; j < 2; j++) SHOW(queues[i][j], urQueueGetNativeHandle, NULL);
    for (int j = 0; j < 3; j++) SHOW(buffers[i][j], urMemGetNativeHandle, devices[i]);
    for (int j = 0; j < 2; j++) SHOW(events[i][j], urEventGetNativeHandle);
  }
}
