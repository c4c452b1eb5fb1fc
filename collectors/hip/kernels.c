#include "hip/kernels.h"

#include <string.h>

#include "call/memory.h"
#include "hip/code_object.h"
#include "hip/metadata.h"
#include "trace/content.h"

#define ENTRIES (1u << 19)
#define MOST_PROBES 256
#define POOL_WORDS MIB
#define LONGEST_NAME (64 * KIB)

enum state { UNKNOWN, UNREAD, COMPRESSED, NO_METADATA, READ };
/* One address can be a handle of several kinds, so the kind is part of a key. */
enum kind { KERNEL = 1, MODULE, SIGNATURE };

struct entry {
  u64 key;
  enum state state;
  u32 number; /* once READ: the size of a module's metadata, or a signature's place in the pool */
  const u8 *data; /* a module's metadata, or while UNREAD a fat binary's wrapper */
  const u8 *name; /* of a kernel that is UNREAD */
};

/* Not zeroed at a fork: the child has the same kernels. Only the pages in use take memory. */
static struct store {
  struct entry entries[ENTRIES];
  u16 pool[POOL_WORDS];
  u64 pool_used;
} *store;

static struct entry *find(enum kind kind, u64 handle, bool add) {
  struct store *known = __atomic_load_n(&store, __ATOMIC_ACQUIRE);
  if (!known && add && (known = pages_allocate(sizeof *known))) {
    struct store *first = NULL;
    if (!__atomic_compare_exchange_n(&store, &first, known, false, __ATOMIC_ACQ_REL,
                                     __ATOMIC_ACQUIRE))
      SYS(munmap, known, sizeof *known), known = first;
  }
  u64 key = handle << 2 | kind, at = key * 0x9e3779b97f4a7c15 >> 40;
  for (unsigned i = 0; known && handle && i < MOST_PROBES; i++) {
    struct entry *entry = &known->entries[(at + i) % ENTRIES];
    u64 found = __atomic_load_n(&entry->key, __ATOMIC_RELAXED);
    if (!found && !add) break;
    if (!found) found = __sync_val_compare_and_swap(&entry->key, 0, key);
    if (!found || found == key) return entry;
  }
  return NULL;
}

static void set(enum kind kind, u64 handle, struct entry value) {
  struct entry *entry = find(kind, handle, true);
  if (!entry) return;
  /* While one thread reads a kernel's metadata, another may have found it UNREAD too. */
  if (value.data) entry->data = value.data, entry->name = value.name;
  if (value.state == READ) entry->number = value.number;
  __atomic_store_n(&entry->state, value.state, __ATOMIC_RELEASE);
}

static struct entry get(enum kind kind, u64 handle) {
  const struct entry *entry = find(kind, handle, false);
  enum state state = entry ? __atomic_load_n(&entry->state, __ATOMIC_ACQUIRE) : UNKNOWN;
  return state ? (struct entry){0, state, entry->number, entry->data, entry->name}
               : (struct entry){0};
}

/* Kernels share equal signatures, so loading modules again and again takes no more memory. */
static struct entry intern(const struct signature *signature) {
  size_t words = 1 + (size_t)signature->count;
  struct content content = content_identify((struct span){(const u8 *)signature, 2 * words});
  u64 hash = *(const loose64 *)content.hash;
  struct entry known = get(SIGNATURE, hash);
  if (known.state) return known;
  u64 at = __atomic_fetch_add(&store->pool_used, words, __ATOMIC_RELAXED);
  if (at + words > POOL_WORDS) return known;
  memcpy(store->pool + at, signature, 2 * words);
  known = (struct entry){.state = READ, .number = (u32)at};
  set(SIGNATURE, hash, known);
  return known;
}

static struct entry read_kernel(struct span metadata, const u8 *name) {
  bool faulted = false;
  struct span text = {name,
                      memory_until_zero(&(struct stack){0}, name, LONGEST_NAME, 1, 1, &faulted)};
  struct signature signature;
  bool found = !faulted && metadata_signature(metadata, text, &signature);
  return found ? intern(&signature) : (struct entry){.state = NO_METADATA};
}

void kernels_add_fat_binary(u64 handle, const u8 *wrapper) {
  kernels_remove_module(handle);
  set(MODULE, handle, (struct entry){.state = wrapper ? UNREAD : UNKNOWN, .data = wrapper});
}

void kernels_register(u64 kernel, u64 fat_binary, const u8 *name) {
  struct entry module = get(MODULE, fat_binary);
  module.name = name;
  set(KERNEL, kernel, module.state == UNREAD ? module : (struct entry){0});
}

void kernels_add_module(u64 handle, struct span image) {
  kernels_remove_module(handle);
  struct span metadata = code_object_metadata(image);
  u8 *copy = metadata.size ? pages_allocate(metadata.size) : NULL;
  if (copy) memcpy(copy, metadata.start, metadata.size);
  enum state state = copy ? READ : code_object_is_compressed(image) ? COMPRESSED : NO_METADATA;
  set(MODULE, handle, (struct entry){.state = state, .number = (u32)metadata.size, .data = copy});
  if (copy && get(MODULE, handle).data != copy) SYS(munmap, copy, metadata.size);
}

void kernels_remove_module(u64 handle) {
  struct entry module = get(MODULE, handle);
  if (module.state != UNKNOWN) set(MODULE, handle, (struct entry){0});
  if (module.state == READ) SYS(munmap, module.data, module.number);
}

void kernels_add(u64 kernel, u64 handle, const u8 *name) {
  struct entry module = get(MODULE, handle);
  set(KERNEL, kernel,
      module.state == READ
          ? read_kernel((struct span){module.data, module.number}, name)
          : (struct entry){.state = module.state == UNREAD ? UNKNOWN : module.state});
}

void kernels_alias(u64 kernel, u64 same) { set(KERNEL, kernel, get(KERNEL, same)); }

__attribute__((noinline)) static struct entry first_launch(u64 handle, struct entry kernel) {
  struct span image = {code_object_unwrap(kernel.data), LENGTH_UNKNOWN};
  kernel = code_object_is_compressed(image) ? (struct entry){.state = COMPRESSED}
                                            : read_kernel(code_object_metadata(image), kernel.name);
  set(KERNEL, handle, kernel);
  return kernel;
}

struct gathered kernels_arguments(u64 handle, const void *arguments) {
  struct entry kernel = get(KERNEL, handle);
  if (kernel.state == UNREAD) kernel = first_launch(handle, kernel);
  if (kernel.state == COMPRESSED) return NOT_READ("the code object is compressed");
  if (kernel.state == NO_METADATA) return NOT_READ("the code object does not describe the kernel");
  if (kernel.state != READ) return NOT_READ("the kernel is not known");
  const u16 *signature = store->pool + kernel.number;
  return (struct gathered){*signature, true, signature + 1, arguments};
}
