/* Has two runs of clpeak take turns, a transfer at a time, so that both meet
 * the same load on the host's memory. Each one's stopwatch stands still while
 * it is the other's turn. */
#define _GNU_SOURCE
#include <CL/cl.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))

static long waited;
static int in_flight;

/* C++'s std::chrono::system_clock::now() */
long stopwatch(void) __asm__("_ZNSt6chrono3_V212system_clock3nowEv");
long stopwatch(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000L + now.tv_nsec - waited;
}

/* A byte in a named pipe is the turn. */
static void give_turn(void) {
  int pipe = open(getenv("OTHER_TURN"), O_WRONLY);
  if (write(pipe, "", 1) != 1) abort();
  close(pipe);
}

static cl_int take_turns(cl_int status) {
  static int pipe;
  long began = stopwatch();
  if (pipe) give_turn();
  if (!pipe) pipe = open(getenv("OWN_TURN"), O_RDONLY), atexit(give_turn);
  if (read(pipe, &(char){0}, 1) != 1) abort();
  waited += stopwatch() - began;
  return status;
}

cl_int clFinish(cl_command_queue queue) {
  in_flight = 0;
  return take_turns(NEXT(clFinish)(queue));
}

/* Transfers that do not block would run on into the other's turn, so they go
 * two at a time. */
#define TRANSFER(name, pointer)                                                               \
  cl_int name(cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t at, size_t size,  \
              pointer host, cl_uint waits, const cl_event *after, cl_event *event) {          \
    cl_int status = NEXT(name)(queue, buffer, blocks, at, size, host, waits, after, event);   \
    return blocks ? take_turns(status) : ++in_flight < 2 ? status : status | clFinish(queue); \
  }

TRANSFER(clEnqueueReadBuffer, void *)
TRANSFER(clEnqueueWriteBuffer, const void *)
