/* Lets the plans follow HIP's pointers that have no length: kernel arguments and code objects. */
#include "call/observer.h"

#include <fcntl.h>
#include <string.h>

#include "hip/code_object.h"
#include "hip/kernels.h"
#include "trace/format.h"

enum role { LAUNCH, LOAD, LOAD_FILE, UNLOAD, GET, ALIAS, ENUMERATE, FAT_BINARY, REGISTER };
enum { BUFFER_POINTER = 1, BUFFER_SIZE = 2 }; /* the keys of `extra` */
/* No launch passes more on the stack, so the rest of the frame's outgoing words are free. */
#define LAUNCH_STACK_WORDS 8

static const struct use {
  const char *name;
  u8 role;
  u8 kernel, gathered, extra; /* parameters; the last two are never the first */
} uses[] = {
    {"hipLaunchKernel", LAUNCH, 0, 3, 0},
    {"hipLaunchKernel_spt", LAUNCH, 0, 3, 0},
    {"hipExtLaunchKernel", LAUNCH, 0, 3, 0},
    {"hipLaunchCooperativeKernel", LAUNCH, 0, 3, 0},
    {"hipLaunchCooperativeKernel_spt", LAUNCH, 0, 3, 0},
    {"hipLaunchKernelExC", LAUNCH, 1, 2, 0},
    {"hipDrvLaunchKernelEx", LAUNCH, 1, 2, 3},
    {"hipModuleLaunchKernel", LAUNCH, 0, 9, 10},
    {"hipExtModuleLaunchKernel", LAUNCH, 0, 9, 10},
    {"hipHccModuleLaunchKernel", LAUNCH, 0, 9, 10},
    {"hipModuleLaunchCooperativeKernel", LAUNCH, 0, 9, 0},
    {"hipModuleLoadData", LOAD, 0, 1, 0},
    {"hipModuleLoadDataEx", LOAD, 0, 1, 0},
    {"hipModuleLoadFatBinary", LOAD, 0, 1, 0},
    {"hipLibraryLoadData", LOAD, 0, 1, 0},
    {.name = "hipModuleLoad", LOAD_FILE},
    {.name = "hipLibraryLoadFromFile", LOAD_FILE},
    {.name = "hipModuleUnload", UNLOAD},
    {.name = "hipLibraryUnload", UNLOAD},
    {.name = "hipModuleGetFunction", GET},
    {.name = "hipLibraryGetKernel", GET},
    {.name = "hipGetFuncBySymbol", ALIAS},
    {.name = "hipKernelGetFunction", ALIAS},
    {.name = "hipLibraryEnumerateKernels", ENUMERATE},
    {.name = "__hipRegisterFatBinary", FAT_BINARY},
    {.name = "__hipRegisterFunction", REGISTER},
};
static u8 use_by_number[FUNCTION_LIMIT];

struct scratch {
  struct gathered gathered, extra;
  u64 original, original_extra;
};

static bool wants(const struct layer *layer, const struct function *function) {
  const char *name = plan_at(layer->plan, function->name);
  for (size_t i = 0; i < LENGTH(uses); i++)
    if (!strcmp(name, uses[i].name)) {
      use_by_number[layer->first_number + function_index(layer->plan, function)] = (u8)i;
      return true;
    }
  return false;
}

static const struct use *use_of(const struct observed *observed) {
  return &uses[use_by_number[observed->hook->number]];
}

static loose64 *argument(const struct observed *observed, unsigned index) {
  return observed_argument(observed, index);
}

static struct gathered bytes(u64 start, u64 size) {
  return (struct gathered){(u32)least(size, UINT32_MAX), true, NULL, (const void *)start};
}

static struct gathered buffer_in(u64 extra) {
  u64 values[BUFFER_SIZE + 1] = {0};
  for (unsigned pair = 0; pair < 2; pair++, extra += 2 * sizeof(u64)) {
    u64 key = application_word(extra);
    if (key != BUFFER_POINTER && key != BUFFER_SIZE) break;
    values[key] = application_word(extra + sizeof(u64));
  }
  return values[BUFFER_POINTER] && values[BUFFER_SIZE]
             ? bytes(values[BUFFER_POINTER], application_word(values[BUFFER_SIZE]))
             : NOT_READ("it does not give a buffer and its size");
}

static struct gathered code_at(u64 image) {
  const u8 *start = code_object_unwrap((const u8 *)image);
  size_t size = code_object_size(start);
  return size ? bytes((u64)start, size) : NOT_READ("its length cannot be told");
}

static void arriving(struct observed *observed) {
  const struct use *use = use_of(observed);
  struct scratch *own = (void *)observed->scratch;
  if (use->extra && (own->original_extra = *argument(observed, use->extra))) {
    own->extra = buffer_in(own->original_extra);
    *argument(observed, use->extra) = (u64)&own->extra;
  }
  if (!use->gathered || !(own->original = *argument(observed, use->gathered))) return;
  *argument(observed, use->gathered) = (u64)&own->gathered;
  if (use->role == LOAD) {
    own->gathered = code_at(own->original);
    return;
  }
  own->gathered = kernels_arguments(*argument(observed, use->kernel), (void *)own->original);
  /* Each size costs a system call to read, unless it is on the stack. */
  size_t size = own->gathered.count * sizeof(u16);
  if (size && size <= sizeof observed->frame->outgoing - LAUNCH_STACK_WORDS * sizeof(u64))
    own->gathered.sizes =
        memcpy(observed->frame->outgoing + LAUNCH_STACK_WORDS, own->gathered.sizes, size);
}

static void before(struct observed *observed) {
  const struct use *use = use_of(observed);
  const struct scratch *own = (void *)observed->scratch;
  if (use->gathered) *argument(observed, use->gathered) = own->original;
  if (use->extra) *argument(observed, use->extra) = own->original_extra;
  /* Once it has returned, another thread may be given the same handle. */
  if (use->role == UNLOAD) kernels_remove_module(*argument(observed, 0));
}

static void after(struct observed *observed) {
  enum role role = use_of(observed)->role;
  if (role == LAUNCH || role == UNLOAD || observed->status) return;
  u64 first = *argument(observed, 0);
  if (role == FAT_BINARY) return kernels_add_fat_binary(observed->frame->result[0], (u8 *)first);
  u64 second = *argument(observed, 1);
  if (role == REGISTER) return kernels_register(second, first, (u8 *)*argument(observed, 3));
  u64 made = application_word(first);
  if (role == GET) kernels_add(made, second, (u8 *)*argument(observed, 2));
  if (role == ALIAS) kernels_alias(made, second);
  if (role == LOAD)
    kernels_add_module(made, (struct span){code_object_unwrap((u8 *)second), LENGTH_UNKNOWN});
  if (role == LOAD_FILE) {
    struct span file = file_view(AT_FDCWD, (char *)second);
    kernels_add_module(made, file);
    file_unview(file);
  }
  /* These come with no names, and may have the addresses of kernels that are gone. */
  for (u32 i = 0;
       role == ENUMERATE && i < (u32)second && (made = application_word(first + 8ull * i)); i++)
    kernels_alias(made, 0);
}

/* Its rank gives the program's pointers back before any other observer acts on the call. */
OBSERVER(1, hip_pointers) = {
    .wants = wants,
    .at = {[OBSERVE_ARRIVING] = arriving, [OBSERVE_BEFORE] = before, [OBSERVE_AFTER] = after},
    .scratch_words = sizeof(struct scratch) / sizeof(u64),
};
