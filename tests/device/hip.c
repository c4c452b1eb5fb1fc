/* HIP programs for the mock device. Usage: hip SCENE. */
#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define OK(call) \
  do { \
    hipError_t status_ = (call); \
    if (status_) fprintf(stderr, "%s: %d\n", #call, status_), exit(2); \
  } while (0)

static hipFunction_t kernel;
static hipStream_t stream, other;
static char host[4096], *memory;

static void launch(hipStream_t on) {
  OK(hipModuleLaunchKernel(kernel, 4, 2, 1, 64, 1, 1, 0, on, NULL, NULL));
}

static void kinds(void) {
  OK(hipMemcpy(memory, host, 1024, hipMemcpyHostToDevice));
  OK(hipMemsetD32Async(memory, 0, 16, stream));
  launch(stream);
  OK(hipMemcpyAsync(host, memory + 8, 256, hipMemcpyDefault, stream));
  OK(hipMemcpy2DAsync(memory, 64, memory + 2048, 64, 32, 4, hipMemcpyDeviceToDevice, other));
  OK(hipStreamSynchronize(stream));
  OK(hipStreamDestroy(other));
  OK(hipDeviceSynchronize());
}

static void capture(void) {
  hipGraph_t graph;
  hipGraphExec_t executable;
  launch(other);
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  launch(stream), launch(stream);
  for (int i = 0; i < 300; i++) launch(other);
  OK(hipStreamEndCapture(stream, &graph));
  OK(hipGraphInstantiate(&executable, graph, NULL, NULL, 0));
  OK(hipGraphLaunch(executable, stream));
  OK(hipDeviceSynchronize());
}

/* The other stream is still busy when the wait returns, so a query of its event is refused. */
static void errors(void) {
  for (int failing = 0; failing < 2; failing++) {
    if (failing) printf("%d\n", hipSetDevice(99));
    launch(stream);
    for (int i = 0; i < 20; i++) launch(other);
    printf("%d\n", hipPeekAtLastError());
    OK(hipStreamSynchronize(stream));
    printf("%d\n", hipPeekAtLastError());
    printf("%d\n", hipGetLastError());
    printf("%d\n", hipGetLastError());
  }
  printf("%d\n", hipModuleLaunchKernel(NULL, 1, 1, 1, 1, 1, 1, 0, stream, NULL, NULL));
  printf("%d\n", hipGetLastError());
  OK(hipDeviceSynchronize());
}

static void paced(void) {
  for (int i = 0; i < 100; i++) {
    launch(i % 2 ? stream : other);
    OK(hipStreamSynchronize(i % 2 ? stream : other));
    usleep(5000);
  }
}

static void reset(void) {
  for (int i = 0; i < 2; i++) {
    OK(hipMalloc((void **)&memory, sizeof host));
    OK(hipMemsetAsync(memory, 0, 64, NULL));
    OK(hipDeviceSynchronize());
    OK(hipDeviceReset());
  }
}

static void no_wait(void) { launch(stream), usleep(100000); }

#define SCENE(name) \
  if (!strcmp(argv[1], #name)) return name(), 0

int main(int argc, char **argv) {
  hipModule_t module;
  OK(hipModuleLoadData(&module, host));
  OK(hipModuleGetFunction(&kernel, module, "_Z5scalePf"));
  OK(hipStreamCreate(&stream));
  OK(hipStreamCreate(&other));
  OK(hipMalloc((void **)&memory, sizeof host));
  SCENE(kinds);
  SCENE(capture);
  SCENE(errors);
  SCENE(paced);
  SCENE(reset);
  SCENE(no_wait);
  return 2;
}
