/* With ADAPTER, a fake adapter. Otherwise a program that passes handles in arrays, structs and info
 * results, and prints each with the adapter's own: the first word of the loader's wrapper. */
#include <assert.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <ur_api.h>

#ifdef ADAPTER
static int make(void **handles, int count) {
  while (handles && count--) handles[count] = malloc(1);
  return 0;
}
static int fake_urAdapterGet(int room, void **made, int *count) {
  if (count) *count = 1;
  return make(made, room);
}
static int fake_urPlatformGet(void *adapters, int adapter_count, int room, void **made,
                              int *count) {
  if (count) *count = 1;
  return make(made, room);
}
static int fake_urDeviceGet(void *platform, int type, int room, void **made) {
  return make(made, room);
}
static int fake_urContextCreate(int count, void *devices, void *properties, void **made) {
  return make(made, 1);
}
static int fake_urMemBufferCreate(void *context, int flags, size_t size, void *properties,
                                  void **made) {
  return make(made, 1);
}
static int fake_urContextGetInfo(void *context, int query, size_t room, void **made, size_t *size) {
  return make(made, (*size = room) / 8);
}
static int fake_urCommandBufferUpdateKernelLaunchExp(void) { return 0; }
#else

#define OK(call) assert((call) == UR_RESULT_SUCCESS)
static void show(void *handle) { printf("%zu %zu\n", (size_t)handle, *(size_t *)handle); }

int main(void) {
  ur_adapter_handle_t adapters[2];
  OK(urLoaderInit(0, NULL));
  OK(urAdapterGet(2, adapters, NULL));
  for (int i = 0; i < 2; i++) {
    ur_platform_handle_t platform;
    ur_device_handle_t devices[2], answered[3];
    ur_context_handle_t context;
    ur_mem_handle_t buffer;
    OK(urPlatformGet(&adapters[i], 1, 1, &platform, NULL));
    OK(urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 2, devices, NULL));
    OK(urContextCreate(2, devices, NULL, &context));
    OK(urContextGetInfo(context, UR_CONTEXT_INFO_DEVICES, sizeof answered, answered, &(size_t){0}));
    OK(urMemBufferCreate(context, UR_MEM_FLAG_READ_WRITE, 64, NULL, &buffer));
    ur_exp_command_buffer_update_memobj_arg_desc_t argument = {
        .stype = UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_UPDATE_MEMOBJ_ARG_DESC,
        .hNewMemObjArg = buffer};
    ur_exp_command_buffer_update_kernel_launch_desc_t update = {
        .stype = UR_STRUCTURE_TYPE_EXP_COMMAND_BUFFER_UPDATE_KERNEL_LAUNCH_DESC,
        .numNewMemObjArgs = 1,
        .pNewMemObjArgList = &argument};
    /* To the loader, any wrapper will do as a command. */
#ifdef UPDATES_MANY
    update.hCommand = (void *)context;
    OK(urCommandBufferUpdateKernelLaunchExp((void *)context, 1, &update));
#else
    OK(urCommandBufferUpdateKernelLaunchExp((void *)context, &update));
#endif
    void *all[] = {adapters[i], platform,    devices[0], devices[1], answered[0],
                   answered[1], answered[2], context,    buffer};
    for (size_t j = 0; j < sizeof all / sizeof *all; j++) show(all[j]);
  }
}
#endif
