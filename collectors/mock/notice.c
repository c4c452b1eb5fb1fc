/* The model's lock, and what happens outside it. */
#include "mock/notice.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

#include "mock/device.h"
#include "mock/schedule.h"

/* A sleep in the kernel overshoots by about this much. */
#define SPIN_NS 60000

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t changed = PTHREAD_COND_INITIALIZER;
static struct notice *due, **due_end = &due, *on_completion, **on_completion_end = &on_completion;
static bool has_worker;

void model_lock(void) { pthread_mutex_lock(&lock); }

void model_unlock(void) {
  struct notice *list = due;
  if (list) due = NULL, due_end = &due;
  pthread_mutex_unlock(&lock);
  for (struct notice *notice; (notice = list); free(notice)) {
    list = notice->next;
    notice_deliver(notice);
    if (notice->held) model_lock(), object_let_go(notice->held), model_unlock();
  }
}

void model_changed(void) { pthread_cond_broadcast(&changed); }

void model_sleep(u64 deadline) {
  if (due || (deadline && deadline < host_time() + SPIN_NS)) return model_unlock(), model_lock();
  if (!deadline) return (void)pthread_cond_wait(&changed, &lock);
  deadline -= time_skipped;
  struct timespec until = {(time_t)(deadline / 1000000000), (long)(deadline % 1000000000)};
  pthread_cond_clockwait(&changed, &lock, CLOCK_MONOTONIC, &until);
}

void notice_deliver(const struct notice *notice) {
  u64 words[4] = {0}, *word = words;
  for (const char *letter = notice->callback.takes; *letter; letter++)
    *word++ = *letter == 'h'   ? notice->handle
              : *letter == 's' ? (u64)notice->status
              : *letter == 'n' ? notice->count
              : *letter == 'l' ? notice->list
                               : notice->callback.data;
  ((void (*)(u64, u64, u64, u64))notice->callback.function)(words[0], words[1], words[2], words[3]);
}

void notices_make_due(struct notice **list) {
  for (*due_end = *list, *list = NULL; *due_end;) due_end = &(*due_end)->next;
}

/* Returns when the next of the others completes, or 0 if that is not known. */
static u64 collect_completions(void) {
  u64 soonest = 0, now = host_time();
  struct notice **link = &on_completion;
  while (*link) {
    struct notice *notice = *link;
    const struct event *event = &notice->held->event;
    if (event_is_complete(event, now)) {
      if (event->failure) notice->status = event->failure;
      *link = notice->next, notice->next = NULL;
      notices_make_due(&notice);
      continue;
    }
    if (event->scheduled == event->submitted && (!soonest || event->end < soonest))
      soonest = event->end;
    link = &notice->next;
  }
  on_completion_end = link;
  return soonest;
}

static void *work_on(void *unused) {
  for (model_lock();;) {
    u64 task = schedule_run_host_tasks(), completion = collect_completions();
    model_sleep(task && completion ? least(task, completion) : task | completion);
  }
  return unused;
}

void worker_wake(void) {
  model_changed();
  if (has_worker) return;
  sigset_t all, before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  pthread_t worker;
  has_worker = !pthread_create(&worker, NULL, work_on, NULL);
  pthread_sigmask(SIG_SETMASK, &before, NULL);
}

bool notify(struct call *call, const struct notify *request) {
  if (!request->callback.function) return request->when == NOW || fail(call, NULL_POINTER);
  struct object *object = call->created ? call->created : call->subject;
  struct notice *notice = malloc(sizeof *notice);
  if (!notice) return fail(call, NO_MEMORY);
  *notice = (struct notice){
      .callback = request->callback, .handle = handle_of(call, object), .status = request->status};
  if (request->when == ON_DESTRUCTION) {
    notice->next = object->destructors, object->destructors = notice;
    return true;
  }
  notice->held = object_hold(object);
  if (request->when == NOW) return notices_make_due(&notice), true;
  *on_completion_end = notice, on_completion_end = &notice->next;
  worker_wake();
  return true;
}

static void unlock_in_parent(void) { pthread_mutex_unlock(&lock); }

static void unlock_in_child(void) {
  has_worker = false;
  changed = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
  pthread_mutex_unlock(&lock);
}

__attribute__((constructor)) static void survive_fork(void) {
  pthread_atfork(model_lock, unlock_in_parent, unlock_in_child);
}
