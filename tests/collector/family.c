/* Ways to start another process. Usage: family CASE. Parent and child make 100 marker calls each. */
#define _GNU_SOURCE
#include <pthread.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "marker.h"

static volatile int stop, caller;
static void *keep_calling(void *unused) {
  caller = gettid();
  while (!stop) clRetainEvent(NULL);
  return NULL;
}

static void child_of(long pid) {
  if (!pid) {
    MARK(100);
    _exit(0);
  }
}

#define CASE(name) if (!strcmp(argv[1], name))
int main(int argc, char **argv) {
  char *again[] = {argv[0], "alone", NULL}, command[4096];
  pid_t pid;
  MARK(50);
  CASE("fork") child_of(fork());
  CASE("raw_clone") child_of(syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0));
  CASE("vfork") if (!vfork()) execv(argv[0], again);
  CASE("failed_vfork") {
    if (!vfork()) execv("/", again), _exit(0);
    child_of(fork());
  }
  CASE("spawn") posix_spawn(&pid, argv[0], NULL, NULL, again, environ);
  CASE("system") sprintf(command, "cd / && '%s' alone", argv[0]), system(command);
  CASE("fork_among_threads") {
    pthread_t thread;
    pthread_create(&thread, NULL, keep_calling, NULL);
    for (int i = 0; i < 100; i++)
      if (!fork()) MARK(1), _exit(0);
    stop = 1;
    pthread_join(thread, NULL);
    while (!tgkill(getpid(), caller, 0)) usleep(100); /* a joined thread may not be gone yet */
  }
  CASE("daemon") {
    MARK(50);
    if (fork()) return 0;
    setsid();
    if (fork()) return 0;
    getchar(); /* until the launcher has gone */
    MARK(100);
    return puts("daemon done"), 0;
  }
  while (wait(NULL) > 0);
  MARK(50);
}
