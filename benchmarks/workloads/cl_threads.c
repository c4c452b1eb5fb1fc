/* cl_threads THREADS N: each thread makes N calls of clSetKernelArg on a kernel of its own.
 * Prints the CPU nanoseconds of a call, and the KiB by which the threads grew the process. */
#include <CL/cl.h>
#include <pthread.h>

#include "timing.h"

static struct worker {
  pthread_t thread;
  double spent_ns;
} workers[256];
static pthread_barrier_t barrier;
static cl_program program;
static long n;

static void *work(void *argument) {
  struct worker *worker = argument;
  /* Made here, in this thread's own heap: neighbouring kernels would share cache lines. */
  cl_kernel kernel = clCreateKernel(program, "nothing", NULL);
  pthread_barrier_wait(&barrier);
  double start = now_ns(CLOCK_THREAD_CPUTIME_ID);
  for (cl_int i = 0; i < n; i++)
    if (clSetKernelArg(kernel, 0, sizeof i, &i)) exit(1);
  worker->spent_ns = now_ns(CLOCK_THREAD_CPUTIME_ID) - start;
  pthread_barrier_wait(&barrier);
  pthread_barrier_wait(&barrier);
  return NULL;
}

static long resident_kib(void) {
  long kib = 0;
  char line[256];
  FILE *file = fopen("/proc/self/smaps_rollup", "r");
  while (fgets(line, sizeof line, file)) sscanf(line, "Rss: %ld", &kib);
  fclose(file);
  return kib;
}

int main(int argc, char **argv) {
  int threads = argc == 3 ? atoi(argv[1]) : 0;
  const char *source = "kernel void nothing(int value) {}";
  cl_platform_id platform;
  cl_device_id device;
  if (threads < 1 || threads > 256 || clGetPlatformIDs(1, &platform, NULL) ||
      clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL))
    return 2;
  n = atol(argv[2]);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
  if (clBuildProgram(program, 1, &device, NULL, NULL, NULL)) return 2;

  long before = resident_kib();
  pthread_barrier_init(&barrier, NULL, threads + 1);
  for (int i = 0; i < threads; i++) pthread_create(&workers[i].thread, NULL, work, &workers[i]);
  pthread_barrier_wait(&barrier);
  pthread_barrier_wait(&barrier);
  long grown = resident_kib() - before;
  pthread_barrier_wait(&barrier);
  double spent_ns = 0;
  for (int i = 0; i < threads; i++) {
    pthread_join(workers[i].thread, NULL);
    spent_ns += workers[i].spent_ns;
  }
  printf("%.2f %ld\n", spent_ns / n / threads, grown);
}
