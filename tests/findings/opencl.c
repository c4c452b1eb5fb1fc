/* usage: opencl SCENE FAULTY. Each scene has a fault that is planted if FAULTY
 * is 1. */
#include <CL/cl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SCENE(name) if (!strcmp(scene, name))
#define TIMES(n) for (int i = 0; i < (n); i++)
#define MIB (1 << 20)

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_kernel kernel;
static cl_mem data;
static char host[4 * MIB];
static const char *source =
    "kernel void work(global uint *a, int n) { uint x = a[0];"
    "  for (int i = 0; i < n; i++) x = x * x + i; a[0] = x; }";

static cl_mem buffer(size_t size) {
  return clCreateBuffer(context, 0, size, NULL, NULL);
}

static cl_program built(const char *text, const char *options) {
  cl_program program = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
  clBuildProgram(program, 1, &device, options, NULL, NULL);
  return program;
}

static void launch(int rounds, cl_event *event) {
  size_t one = 1;
  clSetKernelArg(kernel, 1, sizeof rounds, &rounds);
  clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, NULL, 0, NULL, event);
}

static void write_to(cl_mem target, cl_bool blocking, size_t offset,
                     size_t size) {
  clEnqueueWriteBuffer(queue, target, blocking, offset, size, host, 0, NULL,
                       NULL);
}

static void CL_CALLBACK note_built(cl_program program, void *done) {
  __atomic_store_n((int *)done, 1, __ATOMIC_RELEASE);
}

static void CL_CALLBACK free_first(cl_command_queue queue, cl_uint count,
                                   void **pointers, void *unused) {
  clSVMFree(context, *pointers);
}

static void CL_CALLBACK ask(cl_event event, cl_int status, void *done) {
  clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                 &status, NULL);
  __atomic_store_n((int *)done, 1, __ATOMIC_RELEASE);
}

static void *allocate_and_free(void *unused) {
  TIMES(5000) {
    cl_mem one = buffer(64);
    clRetainMemObject(one);
    clReleaseMemObject(one);
    clReleaseMemObject(one);
  }
  return NULL;
}

static void lifetimes(const char *scene, int faulty) {
  size_t size;
  SCENE("leak") TIMES(3) {
    cl_mem one =
        clCreateBuffer(context, 0, 1000, NULL, NULL); /* the leak's line */
    if (!faulty)
      clReleaseMemObject(one);
  }
  SCENE("leaked_retain") {
    clRetainKernel(kernel);
    if (!faulty)
      clReleaseKernel(kernel);
  }
  SCENE("leaked_event") {
    cl_event event;
    launch(1, faulty ? &event : NULL);
  }
  SCENE("leaked_svm") {
    void *memory = clSVMAlloc(context, 0, 512, 0);
    if (!faulty)
      clSVMFree(context, memory);
  }
  SCENE("double_release") {
    cl_mem one = buffer(1000);
    if (!faulty)
      clRetainMemObject(one);
    clReleaseMemObject(one);
    clReleaseMemObject(one);
  }
  SCENE("over_release") { /* the part keeps the whole alive, so the runtime does
                             not notice */
    cl_mem whole = buffer(1000);
    cl_mem part = clCreateSubBuffer(whole, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                    &(cl_buffer_region){0, 128}, NULL);
    clReleaseMemObject(whole);
    clGetMemObjectInfo(whole, CL_MEM_SIZE, sizeof size, &size, NULL);
    clReleaseMemObject(faulty ? whole : part);
    if (faulty)
      raise(SIGKILL);
  }
  SCENE("use_after_release") {
    cl_mem one = buffer(1000);
    if (faulty)
      clReleaseMemObject(one);
    write_to(one, CL_TRUE, 0, 1000);
    if (!faulty)
      clReleaseMemObject(one);
  }
  SCENE("stale_argument") {
    cl_mem one = buffer(1000);
    clSetKernelArg(kernel, 0, sizeof one, &one);
    launch(1, NULL);
    clReleaseMemObject(one);
    if (!faulty)
      clSetKernelArg(kernel, 0, sizeof data, &data);
    launch(1, NULL);
  }
  SCENE("freed_pointer") {
    char *memory = clSVMAlloc(context, 0, 4096, 0);
    if (faulty)
      clSVMFree(context, memory);
    clEnqueueSVMMemcpy(queue, CL_TRUE, host, memory + 1024, 64, 0, NULL, NULL);
    if (!faulty)
      clSVMFree(context, memory);
  }
  SCENE(
      "callback") { /* no fault: the runtime keeps the event for its callback */
    cl_event event;
    int done = 0;
    launch(2000000, &event);
    clSetEventCallback(event, CL_COMPLETE, ask, &done);
    clReleaseEvent(event);
    clFinish(queue);
    while (!__atomic_load_n(&done, __ATOMIC_ACQUIRE))
      usleep(1000);
    usleep(20000);
  }
  SCENE("threads") { /* no fault: threads reuse each other's addresses */
    pthread_t threads[4];
    TIMES(4) pthread_create(threads + i, NULL, allocate_and_free, NULL);
    TIMES(4) pthread_join(threads[i], NULL);
  }
  SCENE("killed") {
    buffer(1000);
    launch(1, NULL);
    raise(SIGKILL);
  }
}

static void misuse(const char *scene, int faulty) {
  SCENE("overrun") write_to(data, CL_TRUE, 4 * MIB - 100, 100 + faulty);
  SCENE("overrun_wraps") write_to(data, CL_TRUE, faulty ? (size_t)-8 : 0, 16);
  SCENE("overrun_part") {
    cl_mem part = clCreateSubBuffer(data, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                    &(cl_buffer_region){0, 128}, NULL);
    clEnqueueCopyBuffer(queue, part, data, faulty, 1024, 128, 0, NULL, NULL);
    clReleaseMemObject(part);
  }
  SCENE("overrun_rect") {
    size_t origin[] = {8 + faulty, 1, 0}, zero[3] = {0}, region[] = {8, 3, 1};
    cl_mem one = buffer(64);
    clEnqueueReadBufferRect(queue, one, CL_TRUE, origin, zero, region, 16, 0, 0,
                            0, host, 0, NULL, NULL);
    clReleaseMemObject(one);
  }
  SCENE("overrun_svm") {
    char *memory = clSVMAlloc(context, 0, 1000, 0);
    clEnqueueSVMMemcpy(queue, CL_TRUE, host, memory + 900, 100 + faulty, 0,
                       NULL, NULL);
    clSVMFree(context, memory);
  }
  SCENE("failure") TIMES(2) {
    size_t size;
    clGetDeviceInfo(device, 0x4fff, sizeof size, &size,
                    NULL); /* only a probe */
    if (faulty)
      clSetKernelArg(kernel, 7, sizeof size, &size);
  }
  SCENE("build") {
    clReleaseProgram(
        built(faulty ? "#error first_typo \033[2J" : source, "-w"));
    if (faulty)
      clReleaseProgram(built("kernel void b() { second_typo; }", "-w"));
  }
  SCENE("late_build") {
    const char *text = "kernel void b() { late_typo; }";
    int done = 0;
    cl_program program =
        clCreateProgramWithSource(context, 1, &text, NULL, NULL);
    clBuildProgram(program, 0, NULL, NULL, note_built, &done);
    while (!__atomic_load_n(&done, __ATOMIC_ACQUIRE))
      usleep(1000);
    clCreateKernel(program, "b", NULL);
    clReleaseProgram(program);
  }
  SCENE("freed_by_callback") {
    void *memory = clSVMAlloc(context, 0, 64, 0);
    clEnqueueSVMFree(queue, 1, &memory, faulty ? NULL : free_first, NULL, 0,
                     NULL, NULL);
    clFinish(queue);
    if (faulty)
      clSVMFree(context, memory);
  }
  SCENE("user_event") {
    cl_event gate = clCreateUserEvent(context, NULL);
    if (!faulty)
      clSetUserEventStatus(gate, CL_COMPLETE);
    clWaitForEvents(1, &gate);
    clReleaseEvent(gate);
  }
  SCENE("gated_queue") {
    cl_event gate = clCreateUserEvent(context, NULL), marker;
    cl_command_queue other =
        clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    clEnqueueMarkerWithWaitList(other, 1, &gate, &marker);
    clEnqueueBarrierWithWaitList(queue, 1, &marker, NULL);
    if (!faulty)
      clSetUserEventStatus(gate, CL_COMPLETE);
    clFinish(queue);
    clReleaseEvent(gate), clReleaseEvent(marker), clReleaseCommandQueue(other);
  }
  SCENE("killed_waiting") { /* no fault: the open event has nothing to do with
                               the wait */
    clCreateUserEvent(context, NULL);
    TIMES(50) launch(2000000000, NULL);
    clFinish(queue);
  }
}

static void slow(const char *scene, int faulty) {
  SCENE("waits") TIMES(20) {
    launch(100000, NULL);
    if (faulty)
      clFinish(queue);
  }
  SCENE("tiny_kernels") TIMES(300) launch(faulty ? 1 : 200000, NULL);
  SCENE("tiny_copies")
  TIMES(200) write_to(data, CL_FALSE, 0, faulty ? 16 : 16384);
  SCENE("blocking") TIMES(12) write_to(data, faulty, 0, MIB);
  SCENE("blocking_reads") TIMES(12) {
    if (!faulty)
      launch(1, NULL);
    clEnqueueReadBuffer(queue, data, CL_TRUE, 0, MIB, host, 0, NULL, NULL);
  }
  SCENE("churn") {
    cl_mem all[100];
    TIMES(100) {
      all[i] = buffer(4096);
      if (faulty)
        clReleaseMemObject(all[i]);
    }
    if (!faulty)
      TIMES(100) clReleaseMemObject(all[i]);
  }
  SCENE("rebuild") TIMES(3) {
    char options[] = {'-', 'D', 'A' + (faulty ? 0 : i), 0};
    clReleaseProgram(built(source, options));
  }
  SCENE("polling") {
    cl_event event;
    cl_int status;
    launch(1, &event);
    TIMES(500) {
      clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status,
                     &status, NULL);
      clFlush(queue);
      if (!faulty)
        clSetKernelArg(kernel, 1, sizeof i, &i);
    }
    clReleaseEvent(event);
  }
  SCENE("idle") { /* the twin's launches are all queued before one starts */
    cl_event gate = clCreateUserEvent(context, NULL);
    if (!faulty)
      clEnqueueBarrierWithWaitList(queue, 1, &gate, NULL);
    TIMES(3) {
      usleep(200000);
      launch(1, NULL);
      if (faulty)
        clFinish(queue);
    }
    clSetUserEventStatus(gate, CL_COMPLETE);
    clReleaseEvent(gate);
  }
}

int main(int count, char **arguments) {
  cl_platform_id platform;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  cl_program program = built(source, NULL);
  kernel = clCreateKernel(program, "work", NULL);
  clReleaseProgram(program);
  data = buffer(4 * MIB);
  clSetKernelArg(kernel, 0, sizeof data, &data);
  lifetimes(arguments[1], atoi(arguments[2]));
  misuse(arguments[1], atoi(arguments[2]));
  slow(arguments[1], atoi(arguments[2]));
  clFinish(queue);
  clReleaseContext(context); /* the queue keeps it alive */
  clReleaseMemObject(data);
  clReleaseKernel(kernel);
  clReleaseCommandQueue(queue);
}
