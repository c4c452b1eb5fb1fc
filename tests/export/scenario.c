/* An OpenCL program with one of everything that the outputs show. Usage: scenario [MODE [COUNT]] */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "urtrace.h"

static const char *GOOD = "kernel void scale(global int *x, int factor) { x[0] *= factor; }\n";
static const char *BAD = "kernel void broken(void) { no_such_thing; }\n";
static cl_device_id device;
static cl_context context;
static sem_t notified;

static void notify(cl_event event, cl_int status, void *data) {
  clGetEventInfo(event, CL_EVENT_COMMAND_TYPE, sizeof status, &status, NULL);
  sem_post(data);
}

static void compute(void) {
  cl_queue_properties profiling[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, profiling, NULL);
  urtrace_begin("build");
  cl_program broken = clCreateProgramWithSource(context, 1, &BAD, NULL, NULL);
  clBuildProgram(broken, 0, NULL, NULL, NULL, NULL);
  static char text[20000];
  clGetProgramBuildInfo(broken, device, CL_PROGRAM_BUILD_LOG, sizeof text, text, NULL);
  clCreateProgramWithSource(context, 1, &GOOD, NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &GOOD, NULL, NULL);
  clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
  urtrace_begin("\033[31mnames\n");
  clCreateKernel(program, "a\"b\\\033[2J\n[bold]\xe2\x80\xae", NULL);
  memset(text, 'x', sizeof text - 1);
  clCreateKernel(program, text, NULL);
  urtrace_end("\033[31mnames\n");
  cl_kernel kernel = clCreateKernel(program, "scale", NULL);
  urtrace_end("build");

  cl_mem buffer = clCreateBuffer(context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR, 64, NULL, NULL);
  clCreateBuffer(context, 0, (size_t)-1, NULL, NULL);
  cl_int factor = 0x5ec12e75;
  size_t size = 1;
  cl_event done;
  clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
  clSetKernelArg(kernel, 1, sizeof factor, &factor);
  clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, 0, NULL, &done);
  clFinish(queue);
  clSetEventCallback(done, CL_COMPLETE, notify, &notified);
  sem_wait(&notified);
}

static void *spin(void *count) {
  cl_uint units;
  urtrace_begin("spin");
  for (long i = 0; i < (long)count; i++) {
    if (i % 100 == 0) urtrace_begin("step");
    clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);
    if (i % 100 == 49) urtrace_end("step");
  }
  urtrace_end("spin");
  return NULL;
}

static void *complete_on_input(void *event) {
  getchar();
  clSetUserEventStatus(event, CL_COMPLETE);
  return NULL;
}

int main(int argc, char **argv) {
  const char *mode = argc > 1 ? argv[1] : "compute";
  cl_platform_id platform;
  pthread_t thread;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  if (!strcmp(mode, "compute")) compute();
  if (!strcmp(mode, "quit")) {
    compute();
    _exit(0);
  }
  if (!strcmp(mode, "spin")) { /* in two threads of each of two processes */
    void *count = (void *)atol(argv[2]);
    pid_t child = fork();
    pthread_create(&thread, NULL, spin, count);
    spin(count);
    pthread_join(thread, NULL);
    if (child) wait(NULL);
  }
  if (!strcmp(mode, "paced")) /* a burst in two threads for each character of its input */
    for (compute(); getchar() != EOF; puts("done"), fflush(stdout)) {
      void *count = (void *)atol(argv[2]);
      pthread_create(&thread, NULL, spin, count);
      spin(count);
      pthread_join(thread, NULL);
    }
  if (!strcmp(mode, "hang")) { /* until its input ends */
    cl_event event = clCreateUserEvent(context, NULL);
    pthread_create(&thread, NULL, complete_on_input, event);
    urtrace_begin("waiting");
    clWaitForEvents(1, &event);
    pthread_join(thread, NULL);
  }
  return !strcmp(mode, "fail") ? 7 : 0;
}
