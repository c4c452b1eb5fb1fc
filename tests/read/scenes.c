/* OpenCL programs whose calls the tests know. The first argument picks one. */
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <assert.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#include <urtrace.h>

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static long count;

static const char *source =
    "kernel void scale(global float *x, float by, ulong n) { x[0] *= by + n; }"
    "kernel void other(global float *x) { x[0] = 0; }";

/* A cheap call that carries a number. */
static void marker(size_t number) { clGetPlatformInfo(platform, CL_PLATFORM_NAME, number, NULL, NULL); }

static cl_mem buffer(size_t size) { return clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, NULL); }

static cl_program built(void) {
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  assert(!clBuildProgram(program, 1, &device, "-DX", NULL, NULL));
  return program;
}

static void values(void) {
  cl_int status;
  cl_queue_properties properties[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, properties, &status);
  cl_mem memory = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_ALLOC_HOST_PTR, 4096, NULL, NULL);
  clCreateBuffer(context, 1ull << 50 | CL_MEM_READ_ONLY, -1, NULL, &status);
  cl_buffer_region region = {0, 128};
  clCreateSubBuffer(memory, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);

  cl_program program = built();
  cl_kernel kernel = clCreateKernel(program, "scale", NULL), all[2];
  clCreateKernel(program, "bad\xff\x1b", NULL);
  static char long_name[20000];
  clCreateKernel(program, memset(long_name, 'k', sizeof long_name - 1), NULL);
  clCreateKernel(NULL, (const char *)16, NULL);
  clCreateKernelsInProgram(program, 2, all, NULL);
  char text[256];
  for (int i = 0; i < 2; i++) clGetKernelInfo(all[i], CL_KERNEL_FUNCTION_NAME, sizeof text, text, NULL);

  float by = 1.5f;
  cl_ulong n = 7;
  clSetKernelArg(kernel, 0, sizeof memory, &memory);
  clSetKernelArg(kernel, 1, sizeof by, &by);
  clSetKernelArg(kernel, 2, sizeof n, &n);
  cl_mem dead = buffer(8);
  clReleaseMemObject(dead);
  clSetKernelArg(kernel, 2, sizeof dead, &dead);
  cl_event event;
  size_t global[] = {4, 2};
  clEnqueueNDRangeKernel(queue, clCloneKernel(kernel, NULL), 2, NULL, global, NULL, 0, NULL, &event);
  clWaitForEvents(1, &event);

  cl_uint units;
  size_t sizes[3];
  cl_platform_id owner;
  clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);
  clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof sizes, sizes, NULL);
  clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof text, text, NULL);
  clGetDeviceInfo(device, CL_DEVICE_PLATFORM, sizeof owner, &owner, NULL);
  clGetDeviceInfo(device, 0x7777, sizeof units, &units, NULL);
  printf("%u\n%zu %zu %zu\n%s\n", units, sizes[0], sizes[1], sizes[2], text);
}

/* Each buffer's size says which it is. */
static void lifetimes(void) {
  cl_mem counted = buffer(1);
  clRetainMemObject(counted);
  clReleaseMemObject(counted);
  clReleaseMemObject(counted);
  clRetainMemObject(buffer(2));

  cl_mem parent = buffer(300);
  cl_buffer_region region = {0, 3};
  cl_mem child = clCreateSubBuffer(parent, 0, CL_BUFFER_CREATE_TYPE_REGION, &region, NULL);
  clReleaseMemObject(parent);
  clGetMemObjectInfo(child, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof parent, &parent, NULL);
  if (count) clRetainMemObject(parent);
  clReleaseMemObject(child);

  clSVMFree(context, clSVMAlloc(context, CL_MEM_READ_WRITE, 5, 0));
  clRetainDevice(device);
  if (!fork()) {
    clRetainContext(context);
    exit(0);
  }
  wait(NULL);
}

/* Addresses are freed by one thread and taken by another all the time. */
static void *churn(void *number) {
  for (long i = 0; i < count; i++) {
    size_t size = 1 + (size_t)number * count + i, seen;
    cl_mem memory = buffer(size);
    clGetMemObjectInfo(memory, CL_MEM_SIZE, sizeof seen, &seen, NULL);
    clReleaseMemObject(memory);
  }
  return NULL;
}

static void threads(void) {
  pthread_t all[4];
  for (size_t i = 0; i < 4; i++) pthread_create(&all[i], NULL, churn, (void *)i);
  for (size_t i = 0; i < 4; i++) pthread_join(all[i], NULL);
}

static void destroyed(cl_mem memory, void *data) {
  for (long i = 0; i < count; i++) marker((size_t)data);
}

static void linked(cl_program program, void *data) { clRetainProgram(program); }

static void callbacks(void) {
  cl_mem first = buffer(1), second = buffer(2);
  clSetMemObjectDestructorCallback(first, destroyed, (void *)10);
  clSetMemObjectDestructorCallback(first, destroyed, (void *)11);
  clSetMemObjectDestructorCallback(second, destroyed, (void *)10);
  clReleaseMemObject(first);
  clReleaseMemObject(second);
}

static void link_program(void) {
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clCompileProgram(program, 1, &device, "", 0, NULL, NULL, NULL, NULL);
  cl_program result = clLinkProgram(context, 1, &device, "", 1, &program, linked, NULL, NULL);
  clReleaseProgram(result);
  clReleaseProgram(result);
}

static void ranges(void) {
  urtrace_end("never begun");
  if (count) return;
  urtrace_begin("step");
  marker(1);
  urtrace_begin("step");
  urtrace_begin("crossing");
  marker(2);
  urtrace_end("step");
  marker(3);
  urtrace_end("crossing");
  urtrace_end("step");
  urtrace_begin("unfinished");
}

static void wait_for_line(cl_mem memory, void *data) {
  for (long i = 0; i < count; i++) marker(i);
  puts("waiting");
  fflush(stdout);
  getchar();
}

/* Stays inside a call until a line comes. */
static void hang(void) {
  cl_mem memory = buffer(1);
  buffer(2);
  clSetMemObjectDestructorCallback(memory, wait_for_line, NULL);
  clReleaseMemObject(memory);
  threads();
}

static void markers(void) {
  for (long i = 0; i < count; i++) marker(i);
}

static void killed(void) {
  lifetimes();
  markers();
  raise(SIGKILL);
}

int main(int argc, char **argv) {
  struct { const char *name; void (*run)(void); } scenes[] = {
      {"values", values}, {"lifetimes", lifetimes}, {"threads", threads}, {"callbacks", callbacks},
      {"link", link_program}, {"ranges", ranges}, {"hang", hang}, {"markers", markers}, {"killed", killed},
  };
  count = argc > 2 ? atol(argv[2]) : 0;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context_properties properties[] = {CL_CONTEXT_PLATFORM, (cl_context_properties)platform, 0};
  context = clCreateContext(properties, 1, &device, NULL, NULL, NULL);
  assert(context);
  for (size_t i = 0; i < sizeof scenes / sizeof *scenes; i++)
    if (!strcmp(argv[1], scenes[i].name)) scenes[i].run();
  return clReleaseContext(context);
}
