#include "mock/object.h"

#include <search.h>
#include <sys/mman.h>

#include "mock/memory.h"
#include "mock/notice.h"
#include "mock/property.h"
#include "mock/schedule.h"

#define OBJECT_LIMIT (1ul << 22)
/* A slot rests this long before it is used again, so that a stale handle is an error. */
#define RESTING 4096

const void *dispatch_tables[2];
u64 objects_made;

static struct object *slots, *oldest_free, *newest_free;
static size_t slots_used, free_count;
static void *registered;

static struct object *take_slot(void) {
  if (free_count > RESTING) {
    struct object *slot = oldest_free;
    oldest_free = slot->next, free_count--;
    return slot;
  }
  if (!slots) {
    void *space = mmap(NULL, OBJECT_LIMIT * sizeof *slots, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (space == MAP_FAILED) return NULL;
    slots = space;
  }
  return slots_used < OBJECT_LIMIT ? &slots[slots_used++] : NULL;
}

struct object *object_new(enum kind kind) {
  struct object *object = take_slot();
  if (object)
    *object = (struct object){.dispatch = {dispatch_tables[0], dispatch_tables[1]},
                              .kind = kind,
                              .is_live = true,
                              .references = 1,
                              .serial = ++objects_made};
  return object;
}

struct object *object_find(u64 handle) {
  u64 offset = handle - (u64)slots, index = offset / sizeof *slots;
  if (index >= slots_used || offset % 8 || offset % sizeof *slots >= 8 * FRONT_COUNT) return NULL;
  return slots[index].is_live ? &slots[index] : NULL;
}

static int by_key(const void *a, const void *b) {
  u64 left = *(const u64 *)a, right = *(const u64 *)b;
  return (left > right) - (left < right);
}

struct object *object_registered(u64 key) {
  u8 **found = tfind(&key, &registered, by_key);
  return found ? (struct object *)(*found - offsetof(struct object, key)) : NULL;
}

void object_register(struct object *object, u64 key) {
  if (!key || object_registered(key)) return;
  object->key = key;
  tsearch(&object->key, &registered, by_key);
}

static void finish(struct object *object) {
  object->is_live = false;
  if (object->key) tdelete(&object->key, &registered, by_key);
  for (struct object *child; (child = object->owned);) {
    object->owned = child->next;
    child->parent = NULL, child->is_owned = false;
    object_destroy(child);
  }
  notices_make_due(&object->destructors);
  properties_forget(object);
  if (is_memory(object->kind)) memory_free(object);
  if (is_recording(object->kind)) recording_clear(&object->recording);
  if (object->kind == KIND_QUEUE)
    object_let_go(object->queue.capture), object_let_go(object->queue.list);
  if (object->kind == KIND_EVENT) object_let_go(object->event.capture);
  object_let_go(object->parent);
  object_let_go(object->context);
  if (object->device != object) object_let_go(object->device);
  object->next = NULL;
  *(free_count++ ? &newest_free->next : &oldest_free) = object;
  newest_free = object;
}

static void finish_if_unused(struct object *object) {
  if (!object->references && !object->holds) finish(object);
}

struct object *object_hold(struct object *object) {
  if (object) object->holds++;
  return object;
}

void object_let_go(struct object *object) {
  if (object) object->holds--, finish_if_unused(object);
}

void object_release(struct object *object) {
  if (!object->is_permanent && !object->is_owned) object->references--, finish_if_unused(object);
}

void object_destroy(struct object *object) {
  if (object->is_permanent) return;
  object->is_live = false;
  if (object->is_owned) return;
  object->references = 0;
  finish_if_unused(object);
}

void object_adopt(struct object *owner, struct object *object) {
  object_let_go(object->parent);
  object->parent = owner, object->is_owned = true;
  object->next = owner->owned, owner->owned = object;
}

void objects_count(u64 since, u64 counts[KIND_COUNT]) {
  for (const struct object *object = slots; object != slots + slots_used; object++)
    counts[object->kind] += object->is_live && object->references && object->serial > since &&
                            !object->is_permanent && !object->is_owned;
}
