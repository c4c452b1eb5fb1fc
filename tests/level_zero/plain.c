/* A Level Zero program. usage: plain [leak|misuse] */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ze_api.h>

#define OK(call)                                                      \
  do {                                                                \
    ze_result_t result = (call);                                      \
    if (result) fprintf(stderr, "%s: %#x\n", #call, result), exit(1); \
  } while (0)
#define DESC(name, TYPE, ...) &(ze_##name##_desc_t){ZE_STRUCTURE_TYPE_##TYPE##_DESC, __VA_ARGS__}
#define FOREVER UINT64_MAX

static ze_driver_handle_t driver;
static ze_device_handle_t device;
static ze_context_handle_t context;
static ze_event_handle_t events[3];
static ze_kernel_handle_t kernel;
static char *memory, *host;

/* The second command is submitted first, and waits for the first, which waits for the host. */
static void use_immediate_lists(void) {
  ze_command_list_handle_t lists[2];
  for (int i = 0; i < 2; i++)
    OK(zeCommandListCreateImmediate(context, device, DESC(command_queue, COMMAND_QUEUE),
                                    lists + i));
  OK(zeCommandListAppendMemoryCopy(lists[1], host, memory, 16, events[2], 1, events + 1));
  OK(zeCommandListAppendMemoryCopy(lists[0], memory, "0123456789abcdef", 16, events[1], 1, events));
  printf("held=%d,%d\n", zeEventQueryStatus(events[2]), zeEventHostSynchronize(events[2], 1000));
  OK(zeEventHostSignal(events[0]));
  OK(zeEventHostSynchronize(events[2], FOREVER));
  printf("copied=%s\n", host);
  for (int i = 0; i < 3; i++) OK(zeEventHostReset(events[i]));
  for (int i = 0; i < 2; i++) OK(zeCommandListDestroy(lists[i]));
}

static void use_a_list_twice(void) {
  ze_command_queue_handle_t queue;
  ze_command_list_handle_t list;
  ze_fence_handle_t fence;
  ze_kernel_timestamp_result_t times;
  OK(zeCommandQueueCreate(context, device, DESC(command_queue, COMMAND_QUEUE), &queue));
  OK(zeCommandListCreate(context, device, DESC(command_list, COMMAND_LIST), &list));
  OK(zeFenceCreate(queue, DESC(fence, FENCE), &fence));
  OK(zeKernelSetGroupSize(kernel, 8, 1, 1));
  OK(zeKernelSetArgumentValue(kernel, 0, sizeof memory, &memory));
  OK(zeCommandListAppendMemoryFill(list, memory + 4, "xy", 2, 4, events[0], 0, NULL));
  OK(zeCommandListAppendLaunchKernel(list, kernel, &(ze_group_count_t){4, 2, 1}, events[1], 1,
                                     events));
  OK(zeCommandListAppendMemoryCopy(list, host, memory, 16, NULL, 1, events + 1));
  OK(zeCommandListAppendEventReset(list, events[0]));
  OK(zeCommandListClose(list));
  for (int i = 0; i < 2; i++) {
    printf("before=%s", strcpy(host, "nothing"));
    OK(zeCommandQueueExecuteCommandLists(queue, 1, &list, fence));
    OK(zeFenceHostSynchronize(fence, FOREVER));
    OK(zeEventQueryKernelTimestamp(events[1], &times));
    printf(" after=%s kernel=%d reset=%d\n", host,
           (int)(times.global.kernelEnd - times.global.kernelStart), zeEventQueryStatus(events[0]));
    OK(zeFenceReset(fence));
    OK(zeEventHostReset(events[1]));
  }
  OK(zeFenceDestroy(fence));
  OK(zeCommandListDestroy(list));
  OK(zeCommandQueueDestroy(queue));
}

int main(int count, char **arguments) {
  const char *fault = count > 1 ? arguments[1] : "";
  if (zeInit(0)) return puts("no driver"), 0;
  ze_device_properties_t properties = {ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES};
  OK(zeDriverGet(&(uint32_t){1}, &driver));
  OK(zeDeviceGet(driver, &(uint32_t){1}, &device));
  OK(zeDeviceGetProperties(device, &properties));
  printf("name=%s\n", properties.name);
  OK(zeContextCreate(driver, DESC(context, CONTEXT), &context));

  ze_relaxed_allocation_limits_exp_desc_t relaxed = {
      ZE_STRUCTURE_TYPE_RELAXED_ALLOCATION_LIMITS_EXP_DESC, NULL, 1};
  OK(zeMemAllocDevice(context, DESC(device_mem_alloc, DEVICE_MEM_ALLOC, &relaxed), 4096, 0, device,
                      (void **)&memory));
  OK(zeMemAllocHost(context, DESC(host_mem_alloc, HOST_MEM_ALLOC), 17, 0, (void **)&host));

  ze_event_pool_handle_t pool;
  OK(zeEventPoolCreate(context, DESC(event_pool, EVENT_POOL, .flags = 5, .count = 3), 1, &device,
                       &pool));
  for (unsigned i = 0; i < 3; i++)
    OK(zeEventCreate(pool, DESC(event, EVENT, .index = i), events + i));

  ze_module_handle_t module;
  ze_module_build_log_handle_t log;
  OK(zeModuleCreate(context, device,
                    DESC(module, MODULE, .inputSize = 5, .pInputModule = (void *)"spirv"), &module,
                    &log));
  OK(zeModuleBuildLogDestroy(log));
  OK(zeKernelCreate(module, DESC(kernel, KERNEL, .pKernelName = "step"), &kernel));

  use_immediate_lists();
  use_a_list_twice();

  OK(zeKernelDestroy(kernel));
  if (!strcmp(fault, "misuse")) zeKernelSetGroupSize(kernel, 1, 1, 1);
  OK(zeModuleDestroy(module));
  for (int i = 0; i < 3; i++) OK(zeEventDestroy(events[i]));
  OK(zeEventPoolDestroy(pool));
  if (strcmp(fault, "leak")) OK(zeMemFree(context, memory));
  OK(zeMemFree(context, host));
  OK(zeContextDestroy(context));
}
