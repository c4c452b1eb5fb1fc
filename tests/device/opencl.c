/* OpenCL programs for device timing. Usage: opencl SCENE. What they print must not depend on it. */
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_ext.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define OK(call) \
  do { \
    cl_int status_ = (call); \
    if (status_) fprintf(stderr, "%s: %d\n", #call, status_), exit(2); \
  } while (0)
#define BYTES 4096

static const char *source =
    "kernel void spin(global uint *a, int n) {"
    "  uint x = a[get_global_id(0)];"
    "  for (int i = 0; i < n; i++) x = x * x + 12345;"
    "  a[get_global_id(0)] = x; }";
static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_program program;
static cl_kernel kernel;
static cl_mem buffer;
static char host[BYTES];
static const size_t items[] = {64, 2}, group[] = {8, 1};
static _Atomic int signalled;

static cl_command_queue queue_with(cl_command_queue_properties flags) {
  cl_queue_properties list[] = {CL_QUEUE_PROPERTIES, flags, 0};
  cl_int status;
  cl_command_queue queue =
      clCreateCommandQueueWithProperties(context, device, flags ? list : NULL, &status);
  OK(status);
  return queue;
}

static void set_rounds(int rounds) { OK(clSetKernelArg(kernel, 1, sizeof rounds, &rounds)); }

static void launch(cl_command_queue queue, cl_event after, cl_event *event) {
  OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, items, NULL, !!after, after ? &after : NULL,
                            event));
}

static void CL_CALLBACK on_event(cl_event event, cl_int status, void *data) { signalled++; }
static void CL_CALLBACK on_buffer(cl_mem memory, void *data) { signalled++; }

static void await_signals(int count) {
  for (int i = 0; i < 60000 && signalled < count; i++) usleep(1000);
  printf("signalled %d\n", signalled);
}

static void kinds(void) {
  cl_command_queue queue = queue_with(0);
  cl_mem other = clCreateBuffer(context, 0, BYTES, NULL, NULL);
  cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT16};
  cl_image_desc description = {CL_MEM_OBJECT_IMAGE2D, 8, 8};
  cl_mem image = clCreateImage(context, 0, &format, &description, NULL, NULL);
  char *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, BYTES, 0);
  size_t origin[3] = {0}, region[] = {4, 3, 1};
  cl_event written, filled;
  OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 1024, host, 0, NULL, &written));
  OK(clEnqueueFillBuffer(queue, other, host, 4, 0, 512, 0, NULL, &filled));
  OK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, items, group, 2, (cl_event[]){written, filled},
                            NULL));
  OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, NULL));
  OK(clEnqueueCopyBuffer(queue, buffer, other, 0, 0, 256, 0, NULL, NULL));
  printf("%d\n", clEnqueueCopyBuffer(queue, buffer, other, 0, 0, 2 * BYTES, 0, NULL, NULL));
  OK(clEnqueueReadBufferRect(queue, buffer, CL_FALSE, origin, origin, region, 0, 0, 0, 0, host, 0,
                             NULL, NULL));
  OK(clEnqueueWriteImage(queue, image, CL_TRUE, origin, region, 0, 0, host, 0, NULL, NULL));
  OK(clEnqueueSVMMemcpy(queue, CL_FALSE, shared + 100, host, 32, 0, NULL, NULL));
  OK(clEnqueueSVMMemcpy(queue, CL_FALSE, host, shared + 8, 16, 0, NULL, NULL));
  void *mapped = clEnqueueMapBuffer(queue, buffer, CL_TRUE, CL_MAP_READ, 0, 128, 0, NULL, NULL, NULL);
  OK(clEnqueueUnmapMemObject(queue, buffer, mapped, 0, NULL, NULL));
  OK(clFinish(queue));
}

/* Prints each command's start and end as the program's own queries give them. */
static void profiled(void) {
  cl_command_queue queue = queue_with(CL_QUEUE_PROFILING_ENABLE);
  for (int i = 0; i < 40; i++) {
    cl_event event;
    cl_ulong start, end;
    set_rounds(1 << i % 16);
    launch(queue, NULL, &event);
    OK(clWaitForEvents(1, &event));
    OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
    OK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
    OK(clReleaseEvent(event));
    printf("%lu %lu\n", start, end);
  }
}

static void show_queue(cl_command_queue queue) {
  cl_ulong words[8];
  for (size_t room = 8; room <= sizeof words; room += 24)
    for (int list = 0; list < 2; list++) {
      size_t size = 77;
      memset(words, 7, sizeof words);
      cl_int status = clGetCommandQueueInfo(
          queue, list ? CL_QUEUE_PROPERTIES_ARRAY : CL_QUEUE_PROPERTIES, room, words, &size);
      printf("%d %zu %lx %lx %lx %lx\n", status, status ? 0 : size, words[0], words[1], words[2],
             words[3]);
    }
  cl_event gate = clCreateUserEvent(context, NULL), event;
  cl_uint references;
  launch(queue, gate, &event);
  OK(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof references, &references, NULL));
  printf("references while pending %u\n", references);
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(clFinish(queue));
  cl_ulong time = 5;
  size_t size = 5;
  cl_int status = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, 8, &time, &size);
  printf("profiling %d %d %zu\n", status, time == 5, size);
  printf("%d\n", clGetEventProfilingInfo(gate, CL_PROFILING_COMMAND_END, 8, &time, NULL));
}

static void queries(void) {
  cl_command_queue_properties unordered = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
  show_queue(queue_with(0));
  show_queue(queue_with(unordered));
  show_queue(queue_with(CL_QUEUE_PROFILING_ENABLE));
  show_queue(clCreateCommandQueue(context, device, 0, NULL));
  show_queue(clCreateCommandQueueWithProperties(context, device, (cl_ulong[]){0}, NULL));
  show_queue(clCreateCommandQueueWithProperties(context, device,
                                                (cl_ulong[]){CL_QUEUE_PROPERTIES, 0, 0}, NULL));
  cl_int status;
  clCreateCommandQueueWithProperties(context, device, (cl_ulong[]){1, 1, 0}, &status);
  printf("%d %d\n", status, clGetEventProfilingInfo(NULL, CL_PROFILING_COMMAND_END, 0, NULL, NULL));
}

/* These learn in one way each that three launches are done, and leave with no exit handlers. */
static cl_event three_launches(cl_command_queue queue) {
  cl_event last;
  launch(queue, NULL, NULL), launch(queue, NULL, NULL), launch(queue, NULL, &last);
  OK(clFlush(queue));
  return last;
}

static void by_wait(void) {
  cl_event last = three_launches(queue_with(0));
  OK(clWaitForEvents(1, &last));
  _exit(0);
}

static void by_polling(void) {
  cl_event last = three_launches(queue_with(0));
  for (cl_int status = 1; status; usleep(200))
    OK(clGetEventInfo(last, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
  _exit(0);
}

static void by_other_queue(void) {
  cl_event last = three_launches(queue_with(0));
  cl_command_queue other = queue_with(0);
  OK(clEnqueueBarrierWithWaitList(other, 1, &last, NULL));
  OK(clFinish(other));
  _exit(0);
}

static void by_callback(void) {
  OK(clSetEventCallback(three_launches(queue_with(0)), CL_COMPLETE, on_event, NULL));
  await_signals(1);
}

/* A driver may let the buffer go just before it calls the last fill complete, so both are awaited. */
static void by_destructor(void) {
  cl_command_queue queue = queue_with(0);
  cl_event gate = clCreateUserEvent(context, NULL), last;
  OK(clSetMemObjectDestructorCallback(buffer, on_buffer, NULL));
  for (int i = 0; i < 3; i++)
    OK(clEnqueueFillBuffer(queue, buffer, host, 4, 0, 64, 1, &gate, i == 2 ? &last : NULL));
  OK(clSetEventCallback(last, CL_COMPLETE, on_event, NULL));
  OK(clReleaseEvent(last));
  OK(clFlush(queue));
  OK(clReleaseKernel(kernel));
  OK(clReleaseMemObject(buffer));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  await_signals(2);
}

/* The first launch is held back until the others are done. */
static void out_of_order(void) {
  cl_command_queue queue = queue_with(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_event gate = clCreateUserEvent(context, NULL), events[600];
  cl_mem other = clCreateBuffer(context, 0, BYTES, NULL, NULL);
  OK(clEnqueueFillBuffer(queue, other, host, 4, 0, 64, 1, &gate, NULL));
  for (int i = 0; i < 600; i++) launch(queue, i ? events[i - 1] : NULL, &events[i]);
  OK(clWaitForEvents(600, events));
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(clFinish(queue));
}

static void *work(void *shared) {
  cl_command_queue own = queue_with(0);
  cl_mem memory = clCreateBuffer(context, 0, BYTES, NULL, NULL);
  for (int i = 0; i < 500; i++) {
    cl_command_queue queue = i % 2 ? own : shared;
    OK(clEnqueueFillBuffer(queue, memory, host, 4, 0, 64, 0, NULL, NULL));
    if (i % 7 == 0) OK(clFinish(queue));
  }
  OK(clFinish(own));
  OK(clFinish(shared));
  OK(clReleaseCommandQueue(own));
  return NULL;
}

static void threads(void) {
  cl_command_queue shared = queue_with(0);
  pthread_t workers[8];
  for (int i = 0; i < 8; i++) pthread_create(&workers[i], NULL, work, shared);
  for (int i = 0; i < 8; i++) pthread_join(workers[i], NULL);
}

static void many_queues(void) {
  for (int i = 0; i < 5000; i++) {
    cl_command_queue queue = queue_with(0);
    OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, 4, host, 0, NULL, NULL));
    OK(clReleaseCommandQueue(queue));
  }
}

static void forking(void) {
  cl_command_queue queue = queue_with(0);
  cl_event gate = clCreateUserEvent(context, NULL);
  launch(queue, gate, NULL);
  if (!fork()) {
    cl_command_queue_properties flags;
    OK(clGetCommandQueueInfo(queue, CL_QUEUE_PROPERTIES, sizeof flags, &flags, NULL));
    printf("child %lu\n", flags);
    fflush(stdout);
    _exit(0);
  }
  wait(NULL);
  OK(clSetUserEventStatus(gate, CL_COMPLETE));
  OK(clFinish(queue));
}

static void killed(void) {
  cl_command_queue queue = queue_with(0);
  launch(queue, NULL, NULL);
  OK(clFinish(queue));
  launch(queue, clCreateUserEvent(context, NULL), NULL), launch(queue, NULL, NULL);
  raise(SIGKILL);
}

static void failed_event(void) {
  cl_command_queue queue = queue_with(0);
  cl_event gate = clCreateUserEvent(context, NULL), event;
  launch(queue, gate, &event);
  OK(clSetUserEventStatus(gate, -5));
  printf("%d\n", clWaitForEvents(1, &event));
}

/* Nothing is read in a callback, so only the later launches can have the first thousand timed. */
static void never_waiting(void) {
  cl_command_queue queue = queue_with(0);
  for (int i = 0; i < 997; i++) launch(queue, NULL, NULL);
  OK(clSetEventCallback(three_launches(queue), CL_COMPLETE, on_event, NULL));
  await_signals(1);
  for (int i = 0; i < 1000; i++) launch(queue, NULL, NULL);
  raise(SIGKILL);
}

#define EXTENSION(name) ((name##_fn)clGetExtensionFunctionAddressForPlatform(platform, #name))

static void command_buffer(void) {
  cl_command_queue queue = queue_with(0);
  cl_int status;
  cl_command_buffer_khr commands = EXTENSION(clCreateCommandBufferKHR)(1, &queue, NULL, &status);
  OK(status);
  OK(EXTENSION(clCommandNDRangeKernelKHR)(commands, NULL, NULL, kernel, 1, NULL, items, NULL, 0,
                                          NULL, NULL, NULL));
  OK(EXTENSION(clFinalizeCommandBufferKHR)(commands));
  for (cl_uint named = 0; named < 2; named++) {
    OK(EXTENSION(clEnqueueCommandBufferKHR)(named, named ? &queue : NULL, commands, 0, NULL, NULL));
    OK(clFinish(queue));
    /* PoCL makes the buffer ready again in a callback. */
    for (cl_uint state = 0; state != CL_COMMAND_BUFFER_STATE_EXECUTABLE_KHR; usleep(1000))
      OK(EXTENSION(clGetCommandBufferInfoKHR)(commands, CL_COMMAND_BUFFER_STATE_KHR, sizeof state,
                                              &state, NULL));
  }
}

#define SCENE(name) \
  if (!strcmp(argv[1], #name)) return name(), 0

int main(int argc, char **argv) {
  OK(clGetPlatformIDs(1, &platform, NULL));
  OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  OK(clBuildProgram(program, 1, &device, NULL, NULL, NULL));
  kernel = clCreateKernel(program, "spin", NULL);
  buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, BYTES, host, NULL);
  OK(clSetKernelArg(kernel, 0, sizeof buffer, &buffer));
  set_rounds(10);
  SCENE(kinds);
  SCENE(profiled);
  SCENE(queries);
  SCENE(by_wait);
  SCENE(by_polling);
  SCENE(by_other_queue);
  SCENE(by_callback);
  SCENE(by_destructor);
  SCENE(out_of_order);
  SCENE(threads);
  SCENE(many_queues);
  SCENE(forking);
  SCENE(killed);
  SCENE(failed_event);
  SCENE(never_waiting);
  SCENE(command_buffer);
  return 2;
}
