/* Calls at awkward times. Usage: awkward CASE. Prints how many marker calls it made. */
#define _GNU_SOURCE
#include <limits.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include "marker.h"

#define INSIDE(function, body) function((cl_command_queue)body)

static _Atomic long made;
static void mark(int times) { MARK(times), made += times; }
static void mark_once(void) { mark(1); }
static void mark_many(void) { mark(20000); }

static void in_thread(void *(*body)(void *), size_t stack) {
  pthread_t thread;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (stack) pthread_attr_setstacksize(&attributes, stack);
  if (pthread_create(&thread, &attributes, body, NULL)) exit(2);
  pthread_join(thread, NULL);
}

static void *marking(void *unused) { return mark_many(), NULL; }

static pthread_key_t key;
static void tear_down(void *value) { mark(1), pthread_setspecific(key, value); }
static void *with_destructor(void *unused) { return pthread_setspecific(key, &key), NULL; }

static void on_signal(int number) { mark(1); }
static void interrupt_often(int flags) {
  stack_t other = {mmap(NULL, 1 << 16, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), 0, 1 << 16};
  sigaltstack(&other, NULL);
  sigaction(SIGALRM, &(struct sigaction){.sa_handler = on_signal, .sa_flags = flags}, NULL);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 50}, {0, 50}}, NULL);
  mark(300000);
  setitimer(ITIMER_REAL, &(struct itimerval){0}, NULL);
}

static jmp_buf landing;
static void jump(void) { longjmp(landing, 1); }
static void jump_inside(void) {
  if (!setjmp(landing)) INSIDE(clFlush, jump);
  mark(1);
}
static void jump_from(size_t depth) {
  volatile char above[depth];
  *above = 0;
  jump_inside();
}
static void leave_thread(void) { pthread_exit(NULL); }
static void *leaving(void *unused) { return INSIDE(clFlush, leave_thread), NULL; }
static void *cancelled(void *unused) {
  pthread_cancel(pthread_self());
  mark_many(); /* nothing here is a cancellation point */
  return NULL;
}

static ucontext_t scheduler, fiber;
static void yield(void) { swapcontext(&fiber, &scheduler); }
static void yield_inside(void) { INSIDE(clFlush, yield); }
static void *resume(void *unused) { return swapcontext(&scheduler, &fiber), NULL; }
/* With nothing mapped on either side of its stack. */
static void start_fiber(void (*body)(void), size_t size) {
  char *pages = mmap(NULL, size + 2 * 4096, 0, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + 4096, size, PROT_READ | PROT_WRITE);
  getcontext(&fiber);
  fiber.uc_stack = (stack_t){pages + 4096, 0, size};
  fiber.uc_link = &scheduler;
  makecontext(&fiber, body, 0);
  resume(NULL);
}

static int depth;
static void recurse(void) { ++depth < 400 ? (void)INSIDE(clFlush, recurse) : mark(1); }

static pid_t child;
static void fork_here(void) { child = fork(); }
static void exit_here(void) { exit(0); }

static const char *chosen;
__attribute__((constructor)) static void early(int count, char **arguments) {
  chosen = arguments[count - 1];
  if (!strcmp(chosen, "constructor")) mark(5);
}
__attribute__((destructor)) static void late(void) {
  if (!strcmp(chosen, "destructor")) mark(5);
  printf("%ld\n", made);
}

#define CASE(name) if (!strcmp(chosen, name))
int main(void) {
  CASE("teardown") pthread_key_create(&key, tear_down), in_thread(with_destructor, 0);
  CASE("small_stack") in_thread(marking, PTHREAD_STACK_MIN);
  CASE("cancelled") in_thread(cancelled, 0);
  CASE("fiber") start_fiber(mark_many, 8192);
  CASE("signals") interrupt_often(0);
  CASE("signals_on_own_stack") interrupt_often(SA_ONSTACK);
  CASE("nested") INSIDE(clFinish, mark_many);
  CASE("deep") recurse();
  CASE("longjmp") for (int i = 0; i < 300; i++) jump_inside();
  CASE("longjmp_at_every_depth") for (int i = 0; i < 300; i++) jump_from(8192 + 16 * i);
  CASE("longjmp_nested") INSIDE(clFinish, jump_inside);
  CASE("thread_exit") in_thread(leaving, 0), in_thread(marking, 0);
  CASE("exit") INSIDE(clFlush, exit_here);
  CASE("migrating_fiber") start_fiber(yield_inside, 1 << 16), in_thread(resume, 0), mark_once();
  CASE("fork") {
    INSIDE(clFlush, fork_here);
    mark(3);
    if (!child) _exit(0);
    wait(NULL), made += 3;
  }
}
