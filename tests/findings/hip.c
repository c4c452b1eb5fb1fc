/* usage: hip SCENE FAULTY. Each scene has a fault that is planted if FAULTY
 * is 1. */
#include <hip/hip_runtime_api.h>
#include <stdlib.h>
#include <string.h>

#define SCENE(name) if (!strcmp(arguments[1], name))

int main(int count, char **arguments) {
  static char host[1 << 20];
  int faulty = atoi(arguments[2]);
  char *memory, *other;
  size_t pitch;
  hipStream_t stream;
  hipStreamCreate(&stream);
  hipMalloc((void **)&memory, sizeof host);
  SCENE("leak") {
    hipMalloc((void **)&other, 300);
    if (!faulty)
      hipFree(other);
  }
  SCENE("reset") {
    hipMalloc((void **)&other, 300);
    hipFree(memory), hipStreamDestroy(stream);
    return faulty ? 0 : hipDeviceReset();
  }
  SCENE("double_release") if (faulty) hipFree(memory);
  SCENE("freed_pointer") {
    hipMalloc((void **)&other, 300);
    if (faulty)
      hipFree(other);
    hipMemset(other + 100, 0, 100);
    if (!faulty)
      hipFree(other);
  }
  SCENE("overrun") hipMemsetD32(memory + 4, 0, sizeof host / 4 - !faulty);
  SCENE("overrun_2d") {
    hipMallocPitch((void **)&other, &pitch, 100, 4);
    hipMemcpy2D(other, pitch, host, 100, 100, 4 + faulty,
                hipMemcpyHostToDevice);
    hipFree(other);
  }
  SCENE("blocking") for (int i = 0; i < 12; i++) {
    if (faulty)
      hipMemcpy(memory, host, sizeof host, hipMemcpyHostToDevice);
    if (!faulty)
      hipMemcpyAsync(memory, host, sizeof host, hipMemcpyHostToDevice, stream);
  }
  SCENE("polling") for (int i = 0; i < 100; i++) {
    if (!faulty || !i)
      hipMemsetAsync(memory, 0, sizeof host, stream);
    hipStreamQuery(stream);
  }
  SCENE("captured") {
    hipGraph_t graph;
    if (!faulty)
      hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal);
    for (int i = 0; i < 120; i++)
      hipMemcpyAsync(memory, host, 64, hipMemcpyHostToDevice, stream);
    if (!faulty)
      hipStreamEndCapture(stream, &graph), hipGraphDestroy(graph);
  }
  SCENE("waits") {
    hipModule_t module;
    hipFunction_t kernel;
    hipModuleLoadData(&module, host);
    hipModuleGetFunction(&kernel, module, "step");
    for (int i = 0; i < 12; i++) {
      hipModuleLaunchKernel(kernel, 1, 1, 1, 1, 1, 1, 0, NULL, NULL, NULL);
      hipMemcpy(faulty ? host : memory + 64, memory, 64,
                faulty ? hipMemcpyDeviceToHost : hipMemcpyDeviceToDevice);
    }
    hipModuleUnload(module);
  }
  SCENE("pitched") {
    hipPitchedPtr volume;
    hipMallocPitch((void **)&other, &pitch, 100, 4);
    hipMalloc3D(&volume, make_hipExtent(64, 4, 4));
    hipMemcpy(other + pitch, (char *)volume.ptr + 64, 8, hipMemcpyDefault);
    hipFree(other);
    if (!faulty)
      hipFree(volume.ptr);
  }
  SCENE("devices") {
    hipSetDevice(1);
    hipMallocManaged((void **)&other, 300, hipMemAttachGlobal);
    hipFree(other);
  }
  hipStreamSynchronize(stream);
  hipFree(memory);
  hipStreamDestroy(stream);
}
