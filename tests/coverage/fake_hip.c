/* A HIP runtime in which calls succeed. Like AMD's builds, it offers its dispatch tables to a tool,
 * and its exports go through them. The tables have FAKE_SLOTS slots, and end at a guard page. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

typedef struct {
  unsigned x, y, z;
} dim3;
int rocprofiler_register_library_api_table(const char *, void *, uint32_t, void **, uint64_t,
                                           void *);

void **fake_tables[2];
int fake_calls;
static struct {
  dim3 grid, block;
  size_t shared;
} configuration;

int fake_slot(void) { return fake_calls++, 0; }

static void **offer(const char *name, size_t slots) {
  enum { SIZE = 1 << 16 };
  char *pages = mmap(0, 2 * SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  mprotect(pages + SIZE, SIZE, PROT_NONE);
  void **table = (void **)(pages + SIZE) - slots - 1, *tables[] = {table};
  table[0] = (void *)((slots + 1) * sizeof *table);
  for (size_t i = 1; i <= slots; i++) table[i] = fake_slot;
  rocprofiler_register_library_api_table(name, 0, 70000, tables, 1, &(uint64_t){0});
  return table + 1;
}

__attribute__((constructor)) static void start(void) {
  fake_tables[0] = offer("hip", atoi(getenv("FAKE_SLOTS") ?: "517"));
  fake_tables[1] = offer("hip_compiler", 9);
}

int hipGetDeviceCount(int *count) {
  return *count = 1, ((int (*)())fake_tables[0][COUNT_SLOT])(count);
}

static int get_device(int *device) { return *device = 7, 0; }

int hipGetProcAddress(const char *name, void **function) {
  enum { NOT_FOUND = 500 };
  if (!strcmp(name, "hipGetDevice")) return *function = get_device, 0;
  return strcmp(name, "hipGetDeviceCount") ? NOT_FOUND : (*function = hipGetDeviceCount, 0);
}

/* Every module has one address, and so has every function: the collector must not mix them up. */
static char module, function, memory[64];
int hipMalloc(void **pointer, size_t size) { return *pointer = memory, 0; }
void *__hipRegisterFatBinary(const void *data) { return malloc(1); }
void __hipRegisterFunction() {}
void __hipUnregisterFatBinary() {}
int hipModuleLoad(void **made, const char *path) { return *made = &module, 0; }
int hipModuleLoadData(void **made, const void *image) { return *made = &module, 0; }
int hipModuleUnload() { return 0; }
int hipModuleGetFunction(void **found) { return *found = &function, 0; }
int hipModuleLaunchKernel() { return 0; }
int hipLaunchKernel() { return 0; }

int __hipPushCallConfiguration(dim3 grid, dim3 block, size_t shared, void *stream) {
  configuration.grid = grid, configuration.block = block, configuration.shared = shared;
  return 0;
}

int __hipPopCallConfiguration(dim3 *grid, dim3 *block, size_t *shared, void **stream) {
  *grid = configuration.grid, *block = configuration.block, *shared = configuration.shared;
  return *stream = 0, 0;
}
