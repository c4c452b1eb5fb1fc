/* calling N [PLUGIN...]: each call passes its own line number. */
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static cl_platform_id room[1000];
#define ASK() clGetPlatformIDs(__LINE__, room, NULL)

static inline __attribute__((always_inline)) void inlined(void) { ASK(); }

int main(int argc, char **argv) {
  for (long left = atol(argv[1]); left--;) {
    ASK();
    inlined();
  }
  for (int i = 2; i < argc; i++) {
    void *plugin = dlopen(argv[i], RTLD_NOW);
    ((void (*)(void *))dlsym(plugin, "work"))(room);
    dlclose(plugin);
  }
  if (argc > 2 && !fork()) _exit(ASK());
  wait(NULL);
}
