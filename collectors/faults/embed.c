/* liburtrace-python.so: runs a plugin in the program's own interpreter or, if it has none, in one
 * that is started here. Only Python's stable ABI is used, so one build serves every release. */
#include <dlfcn.h>
#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "base.h"

#define PYTHON(name, returns, ...) ((returns (*)(__VA_ARGS__))dlsym(RTLD_DEFAULT, name))
#define FILE_INPUT 257

static const char find_library[] =
    "import sys, sysconfig, os; v = sysconfig.get_config_var; "
    "print(os.path.join(v(\"LIBDIR\"), \"libpython%s.so.1.0\" % v(\"LDVERSION\"))); "
    "print(sys.executable)";
/* The package is found by its place, as the program's interpreter need not have it installed. */
static const char start_plugin[] =
    "import os, sys\n"
    "root = os.path.dirname(os.path.dirname(home))\n"
    "if root not in sys.path: sys.path.append(root)\n"
    "from urtrace.mock import plugin\n"
    "plugin.load(path, embedded=bool(embedded))\n";

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_embedded, has_exit_handler;
static int state_at_fork;
static char problem[4400];

static int enter(void) { return PYTHON("PyGILState_Ensure", int, void)(); }
static void leave(int state) { PYTHON("PyGILState_Release", void, int)(state); }
static void release(void *object) { PYTHON("Py_DecRef", void, void *)(object); }

static bool execute(const char *source, const char *path, const char *home) {
  int state = enter();
  void *error[3];
  PYTHON("PyErr_Fetch", void, void **, void **, void **)(&error[0], &error[1], &error[2]);
  void *(*decode)(const char *) = PYTHON("PyUnicode_DecodeFSDefault", void *, const char *);
  void *names = PYTHON("Py_BuildValue", void *, const char *, ...)(
      "{sNsNsi}", "path", decode(path), "home", decode(home), "embedded", (int)is_embedded);
  void *code = PYTHON("Py_CompileString", void *, const char *, const char *, int)(
      source, "<urtrace>", FILE_INPUT);
  void *result = PYTHON("PyEval_EvalCode", void *, void *, void *, void *)(code, names, names);
  if (!result) PYTHON("PyErr_Print", void, void)();
  release(result), release(code), release(names);
  PYTHON("PyErr_Restore", void, void *, void *, void *)(error[0], error[1], error[2]);
  leave(state);
  return result;
}

static void before_fork(void) {
  int state = enter();
  state_at_fork = state;
  PYTHON("PyOS_BeforeFork", void, void)();
}

static void in_parent(void) {
  PYTHON("PyOS_AfterFork_Parent", void, void)();
  leave(state_at_fork);
}

static void in_child(void) {
  PYTHON("PyOS_AfterFork_Child", void, void)();
  leave(state_at_fork);
}

/* Python sets it when a callback has raised. */
EXPORT int urtrace_callback_failed;

/* An embedded interpreter is never finalized: a runtime's threads may still call into it. */
static void finish(int status, void *unused) {
  (void)unused;
  if (is_embedded) execute("from urtrace.mock import plugin\nplugin.finish()\n", "", "");
  /* glibc goes on with the handlers that are left. */
  if (urtrace_callback_failed && !status) exit(1);
}

static bool ask_python(const char *python, char (*answers)[4096]) {
  char *command, *end = command = malloc(4 * strlen(python) + sizeof find_library + 64);
  end = stpcpy(end, "exec env -u LD_AUDIT -u LD_PRELOAD '");
  for (; *python; python++) end = stpcpy(end, *python == '\'' ? "'\\''" : (char[]){*python, 0});
  sprintf(end, "' -I -c '%s' </dev/null", find_library);
  FILE *pipe = popen(command, "re");
  free(command);
  int count = 0;
  for (; pipe && count < 2 && fgets(answers[count], sizeof *answers, pipe); count++)
    answers[count][strcspn(answers[count], "\n")] = 0;
  if (pipe) pclose(pipe);
  return count == 2;
}

static bool start_python(const char *python) {
  static char answers[2][4096];
  if (!ask_python(python, answers))
    return !snprintf(problem, sizeof problem, "%s did not run; set URTRACE_PYTHON", python);
  if (!dlsym(RTLD_DEFAULT, "Py_InitializeEx") && !dlopen(answers[0], RTLD_NOW | RTLD_GLOBAL))
    return !snprintf(problem, sizeof problem, "Python's shared library is needed: %s", dlerror());
  /* Starting Python changes both of these, and they are the program's. */
  char *locale = strdup(setlocale(LC_CTYPE, NULL));
  struct sigaction on_interrupt;
  sigaction(SIGINT, NULL, &on_interrupt);
  wchar_t *name = PYTHON("Py_DecodeLocale", wchar_t *, const char *, size_t *)(answers[1], NULL);
  PYTHON("Py_SetProgramName", void, const wchar_t *)(name);
  PYTHON("Py_InitializeEx", void, int)(0);
  PYTHON("PyImport_ImportModule", void *, const char *)("_signal");
  PYTHON("PyEval_SaveThread", void *, void)();
  sigaction(SIGINT, &on_interrupt, NULL);
  setlocale(LC_CTYPE, locale);
  free(locale);
  pthread_atfork(before_fork, in_parent, in_child);
  return is_embedded = true;
}

/* Returns NULL, or what went wrong. Any number of threads may call it. */
EXPORT const char *urtrace_run_plugin(const char *path, const char *python, const char *home) {
  int saved_errno = errno;
  pthread_mutex_lock(&lock);
  int (*is_started)(void) = PYTHON("Py_IsInitialized", int, void);
  bool is_ready = !*problem && ((is_started && is_started()) || start_python(python));
  if (is_ready && !has_exit_handler) has_exit_handler = !on_exit(finish, NULL);
  pthread_mutex_unlock(&lock);
  if (!is_ready) return problem;
  bool has_run = execute(start_plugin, path, home);
  errno = saved_errno;
  return has_run ? NULL : path;
}
