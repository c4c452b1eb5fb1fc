/* scenario LAUNCHES [wait]: one of everything that the viewer shows, with hostile names.
 * With `wait`, it then hangs in clWaitForEvents until a line comes on its input. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <urtrace.h>

static const char *source =
    "/* </pre><img src=x onerror=alert(1)> */\n"
    "kernel void spin(global float *a) {\n"
    "  for (int i = 0; i < 2000; i++) a[get_global_id(0)] += sin(a[get_global_id(0)]);\n"
    "}\n"
    "kernel void clear(global float *a) { a[get_global_id(0)] = 0; }\n";
static float host[1 << 16];

static void *ask(void *device) {
  cl_uint units;
  for (int i = 0; i < 7; i++)
    clGetDeviceInfo(device, CL_DEVICE_MAX_COMPUTE_UNITS, sizeof units, &units, NULL);
  return NULL;
}

static void *open_gate(void *gate) {
  getchar();
  clSetUserEventStatus(gate, CL_COMPLETE);
  return NULL;
}

int main(int argc, char **argv) {
  cl_platform_id platform;
  cl_device_id device;
  pthread_t thread;
  clGetPlatformIDs(1, &platform, NULL);
  clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  clBuildProgram(program, 1, &device, NULL, NULL, NULL);
  cl_kernel spin = clCreateKernel(program, "spin", NULL);
  cl_kernel clear = clCreateKernel(program, "clear", NULL);
  clCreateKernel(program, "<script>alert(1)</script>", NULL);
  cl_mem buffer = clCreateBuffer(context, 0, sizeof host, NULL, NULL);
  clCreateBuffer(context, 0, 12288, NULL, NULL);
  clSetKernelArg(spin, 0, sizeof buffer, &buffer);
  clSetKernelArg(clear, 0, sizeof buffer, &buffer);
  pthread_create(&thread, NULL, ask, device);
  pthread_join(thread, NULL);

  urtrace_begin("<b>%{x}</b><a href=//example.invalid>");
  for (size_t size = 256; size <= sizeof host; size *= 4)
    clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, size, host, 0, NULL, NULL);
  urtrace_begin("launches");
  size_t global[] = {256}, local[] = {32};
  clEnqueueNDRangeKernel(queue, clear, 1, NULL, global, NULL, 0, NULL, NULL);
  for (int i = atoi(argv[1]); i > 0; i--) {
    clEnqueueNDRangeKernel(queue, spin, 1, NULL, global, local, 0, NULL, NULL);
    clFinish(queue);
  }
  urtrace_end("launches");
  clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 1024, host, 0, NULL, NULL);
  urtrace_end("<b>%{x}</b><a href=//example.invalid>");

  if (argc > 2) {
    cl_event gate = clCreateUserEvent(context, NULL);
    pthread_create(&thread, NULL, open_gate, gate);
    clWaitForEvents(1, &gate);
    pthread_join(thread, NULL);
    clReleaseEvent(gate);
  }
  clReleaseMemObject(buffer);
  clReleaseKernel(spin);
  clReleaseKernel(clear);
  clReleaseProgram(program);
  clReleaseCommandQueue(queue);
  clReleaseContext(context);
}
