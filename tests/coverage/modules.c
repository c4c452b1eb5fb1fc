/* For each file: loads it as a module from memory, frees it, and launches `many`. Then the first
 * again by its path, and with its arguments in one buffer. */
#include <hip/hip_runtime_api.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>

static void launch(hipModule_t module, const char *name, void **arguments, void **extra) {
  hipFunction_t function;
  hipModuleGetFunction(&function, module, name);
  hipModuleLaunchKernel(function, 5, 6, 7, 8, 1, 1, 0, NULL, arguments, extra);
}

int main(int argc, char **argv) {
  enum { COUNT = 20, ROOM = 1 << 20 };
  short values[COUNT];
  void *arguments[COUNT];
  for (short i = 0; i < COUNT; i++) values[i] = i, arguments[i] = &values[i];
  hipModule_t module;
  for (int i = 1; i < argc; i++) {
    char *pages = mmap(0, 2 * ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    FILE *file = fopen(argv[i], "rb");
    size_t size = fread(pages, 1, ROOM, file);
    fclose(file);
    mprotect(pages + ROOM, ROOM, PROT_NONE); /* nothing past its end may be read */
    hipModuleLoadData(&module, memmove(pages + ROOM - size, pages, size));
    munmap(pages, 2 * ROOM);
    launch(module, "many", arguments, NULL);
    hipModuleUnload(module);
  }
  hipModuleLoad(&module, argv[1]);
  launch(module, "many", arguments, NULL);
  launch(module, "absent", arguments, NULL);
  size_t size = sizeof values;
  void *extra[] = {HIP_LAUNCH_PARAM_BUFFER_POINTER, values, HIP_LAUNCH_PARAM_BUFFER_SIZE, &size,
                   HIP_LAUNCH_PARAM_END};
  launch(module, "_Z5saxpyIfEvT_PS0_c5Range", NULL, extra);
}
