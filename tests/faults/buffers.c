/* Does what its arguments say, and prints what each call gave it. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_mem buffers[4096];
static int count;

static void create(size_t size) {
  cl_int error = 99;
  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, size, NULL, &error);
  size_t actual = 0;
  if (buffer) clGetMemObjectInfo(buffers[count++] = buffer, CL_MEM_SIZE, 8, &actual, NULL);
  printf("create %d %zu\n", error, actual);
}

static void *ask_often(void *failures) {
  cl_uint units;
  for (int i = 0; i < 1000; i++)
    if (clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, 4, &units, NULL))
      __atomic_add_fetch((int *)failures, 1, __ATOMIC_RELAXED);
  return NULL;
}

static void launch(void) {
  const char *source = "kernel void fill(global int *to) { to[get_global_id(0)] = 1; }";
  size_t length = strlen(source), size = 4;
  int values[4] = {0};
  cl_program program = clCreateProgramWithSource(context, 1, &source, &length, NULL);
  clBuildProgram(program, 1, &device, NULL, NULL, NULL);
  cl_kernel kernel = clCreateKernel(program, "fill", NULL);
  cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof values, values, NULL);
  clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
  cl_event event = (cl_event)0x77;
  cl_int error = clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, &event);
  clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL);
  printf("launch %d %s %d %d\n", error, event == (cl_event)0x77 ? "untouched" : "event", values[0],
         values[3]);
}

int main(int words, char **word) {
  cl_platform_id platform;
  cl_uint found = 99;
  cl_int error = clGetPlatformIDs(1, &platform, &found);
  if (error) return printf("platforms %d %u\n", error, found), 0;
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  for (int i = 1; i < words; i++) {
    if (atol(word[i])) create(atol(word[i]));
    if (!strcmp(word[i], "retain")) clRetainMemObject(buffers[count++] = buffers[0]);
    if (!strcmp(word[i], "release")) clReleaseMemObject(buffers[--count]);
    if (!strcmp(word[i], "finish")) printf("finish %d\n", clFinish(queue));
    if (!strcmp(word[i], "launch")) launch();
    if (!strcmp(word[i], "svm")) printf("svm %d\n", !!clSVMAlloc(context, 0, 1 << 20, 0));
    if (!strcmp(word[i], "unasked"))
      printf("unasked %d\n", !!clCreateBuffer(context, 0, 8, NULL, NULL));
    if (!strcmp(word[i], "name")) {
      char name[256] = "untouched";
      error = clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL);
      printf("name %d %s\n", error, name);
    }
    if (!strcmp(word[i], "threads")) {
      pthread_t threads[4];
      int failures = 0;
      for (int t = 0; t < 4; t++) pthread_create(&threads[t], NULL, ask_often, &failures);
      for (int t = 0; t < 4; t++) pthread_join(threads[t], NULL);
      printf("threads %d\n", failures);
    }
    if (!strcmp(word[i], "world"))
      printf("world %s %d\n", setlocale(LC_ALL, NULL), signal(SIGINT, SIG_DFL) == SIG_DFL);
    if (!strcmp(word[i], "fork") && (fflush(stdout), fork())) return wait(NULL), 0;
    if (!strcmp(word[i], "exit")) return 7;
  }
}
