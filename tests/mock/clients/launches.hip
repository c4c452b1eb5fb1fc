// Each EXPECT is what HIP's documentation says. Exits with the number of those that failed.
#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <string.h>

#include <atomic>
#include <thread>
#include <vector>

static std::atomic<int> failures;
#define EXPECT(what) ((what) || (failures++, printf("line %d: %s\n", __LINE__, #what)))
#define OK(call) EXPECT((call) == hipSuccess)

extern "C" hipError_t __hipPushCallConfiguration(dim3, dim3, size_t, hipStream_t);
__attribute__((global)) void scale(float *values, float factor) {}
__attribute__((device)) int counter;

static float timed_launch(hipStream_t stream, float *values) {
  hipEvent_t start, stop;
  float milliseconds = 0;
  OK(hipEventCreate(&start)), OK(hipEventCreate(&stop));
  OK(hipEventRecord(start, stream));
  scale<<<dim3(10, 2), 50, 0, stream>>>(values, 2);
  OK(hipGetLastError());
  OK(hipEventRecord(stop, stream));
  OK(hipEventSynchronize(stop));
  OK(hipEventElapsedTime(&milliseconds, start, stop));
  OK(hipEventDestroy(start));
  EXPECT(hipEventQuery(start) == hipErrorInvalidHandle);
  EXPECT(hipGetLastError() == hipErrorInvalidHandle && hipGetLastError() == hipSuccess);
  return milliseconds;
}

static void memory(char *device) {
  char back[9] = "", *pitched;
  size_t pitch;
  OK(hipMemcpy(device, "abcdefgh", 8, hipMemcpyHostToDevice));
  OK(hipMemsetD16(device + 2, 0x7978, 2));
  OK(hipMallocPitch((void **)&pitched, &pitch, 4, 2));
  OK(hipMemcpy2D(pitched, pitch, device, 4, 4, 2, hipMemcpyDeviceToDevice));
  OK(hipMemcpy(back, pitched + pitch, 4, hipMemcpyDeviceToHost));
  EXPECT(!strcmp(back, "xygh"));
  EXPECT(hipMemset(device + 1, 0, 64) == hipErrorInvalidValue);
  hipPointerAttribute_t attributes;
  OK(hipPointerGetAttributes(&attributes, device + 5));
  EXPECT(attributes.memoryType == hipMemoryTypeDevice && attributes.device == 1);
  int given = 42, taken = 0;
  OK(hipMemcpyToSymbol(counter, &given, 4)), OK(hipMemcpyFromSymbol(&taken, counter, 4));
  EXPECT(taken == 42);
  size_t free_before, free_after, total;
  OK(hipMemGetInfo(&free_before, &total)), OK(hipFree(pitched));
  OK(hipMemGetInfo(&free_after, &total));
  EXPECT(free_after - free_before == 2 * pitch);
  EXPECT(hipMalloc((void **)&pitched, total) == hipErrorOutOfMemory);
}

static void graph(hipStream_t stream, char *device) {
  hipGraph_t captured;
  hipGraphExec_t executable;
  hipStreamCaptureStatus status;
  char byte = 0;
  OK(hipMemset(device, 1, 1));
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  OK(hipMemsetAsync(device, 2, 1, stream));
  OK(hipMemcpyAsync(&byte, device, 1, hipMemcpyDeviceToHost, stream));
  OK(hipStreamIsCapturing(stream, &status));
  OK(hipStreamEndCapture(stream, &captured));
  EXPECT(status == hipStreamCaptureStatusActive && byte == 0);
  OK(hipGraphInstantiate(&executable, captured, NULL, NULL, 0)), OK(hipGraphDestroy(captured));
  OK(hipGraphLaunch(executable, stream)), OK(hipStreamSynchronize(stream));
  EXPECT(byte == 2);
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  EXPECT(hipStreamSynchronize(stream) == hipErrorStreamCaptureUnsupported);
  EXPECT(hipStreamEndCapture(stream, &captured) == hipErrorStreamCaptureInvalidated);
}

static void callback_holds_its_stream(hipStream_t stream, char *device) {
  static std::atomic<char> gate;
  static char given = 0;
  char taken = 0;
  auto task = [](hipStream_t, hipError_t, void *) { while (!gate); given = 7; };
  OK(hipStreamAddCallback(stream, task, NULL, 0));
  OK(hipMemcpyAsync(device, &given, 1, hipMemcpyHostToDevice, stream));
  EXPECT(hipStreamQuery(stream) == hipErrorNotReady);
  gate = 1;
  OK(hipMemcpy(&taken, device, 1, hipMemcpyDeviceToHost));  // the default stream waits for it
  EXPECT(taken == 7);
}

static void busy_thread(int number) {
  int device = -1;
  OK(hipGetDevice(&device)), EXPECT(device == 0);
  for (int i = 0; i < 500; i++) {
    hipStream_t stream;
    int *memory, given = number * i, taken = -1;
    OK(hipStreamCreate(&stream)), OK(hipMalloc((void **)&memory, 4));
    OK(hipMemcpyAsync(memory, &given, 4, hipMemcpyHostToDevice, stream));
    OK(hipMemcpyAsync(&taken, memory, 4, hipMemcpyDeviceToHost, stream));
    OK(hipStreamSynchronize(stream)), OK(hipFree(memory)), OK(hipStreamDestroy(stream));
    EXPECT(taken == given);
  }
}

int main() {
  hipDeviceProp_t properties;
  hipStream_t stream;
  char *device;
  EXPECT(hipSetDevice(2) == hipErrorInvalidDevice);
  OK(hipSetDevice(1)), OK(hipGetDeviceProperties(&properties, 1));
  OK(hipStreamCreate(&stream)), OK(hipMalloc((void **)&device, 64));
  printf("%s|%d|%d|%f\n", properties.name, properties.multiProcessorCount,
         properties.maxThreadsDim[2], timed_launch(stream, (float *)device));
  scale<<<1, dim3(64, 32)>>>(NULL, 0);
  EXPECT(hipGetLastError() == hipErrorInvalidConfiguration);
  memory(device), graph(stream, device), callback_holds_its_stream(stream, device);
  std::vector<std::thread> threads;
  for (int i = 0; i < 4; i++) threads.emplace_back(busy_thread, i);
  for (auto &thread : threads) thread.join();
  return failures;
}
