/* Prints what a tracer might have changed, after enough calls for it to have written its files. */
#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "marker.h"

static int entries(const char *path) {
  int count = 0;
  DIR *directory = opendir(path);
  while (readdir(directory)) count++;
  return closedir(directory), count;
}

static void *nothing(void *unused) { return NULL; }

int main(int count, char **arguments) {
  for (int i = 0; i < 20000; i++) {
    errno = 1000 + i;
    if (clRetainEvent(NULL) != 1000 + i || clReleaseEvent(NULL) || errno != 77) puts("errno");
  }
  for (int i = 0; i < count; i++) printf("[%s]", arguments[i]);
  char name[16];
  prctl(PR_GET_NAME, name);
  printf("\n%s, %d descriptors, %d threads, umask %o\n", name, entries("/proc/self/fd"),
         entries("/proc/self/task"), umask(0));

  sigset_t blocked;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  for (int number = 1; number < 32; number++) {
    struct sigaction action;
    sigaction(number, NULL, &action);
    printf("%d%d ", sigismember(&blocked, number), (int)(long)action.sa_handler);
  }

  Dl_info info;
  void *function = dlsym(RTLD_DEFAULT, "clFlush");
  dladdr(function, &info);
  printf("\n%s %s %d %d\n", info.dli_fname, info.dli_sname, info.dli_saddr == function,
         function == clFlush);
  printf("%p %s\n", dlsym(RTLD_DEFAULT, "clCreateBuffer"), getenv("XPTI_TRACE_ENABLE") ?: "");

  pthread_key_t key;
  pthread_t thread;
  pthread_attr_t smallest;
  pthread_attr_init(&smallest);
  pthread_attr_setstacksize(&smallest, PTHREAD_STACK_MIN);
  pthread_key_create(&key, NULL);
  printf("key %u, thread %d\n", key, pthread_create(&thread, &smallest, nothing, NULL));
  printf("%s\n", getenv("GLIBC_TUNABLES") ?: "no tunables");
}
