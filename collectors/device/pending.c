#include "device/pending.h"

#include "trace/process.h"

#define COMMAND_LIMIT (1u << 20)
#define DUE_EVERY 256
#define RUNNING_OUT_OF_ORDER 32

/* Commands are linked by their positions, and 0 ends a list. */
struct list {
  _Alignas(64) u32 newest; /* of those added since the last visit, which are linked backward */
  u32 count, left_by_visit, left_by_thorough_visit;
  u32 first, last;
  bool is_visited, was_missed;
};

/* A forked child must not touch its parent's events, so it makes its own. */
static struct store {
  int pid;
  u32 used;
  u64 pools[POOL_LIMIT]; /* the first free command, and above it a count of changes against ABA */
  struct list lists[QUEUE_LIMIT];
  struct command commands[COMMAND_LIMIT];
} *current;

static struct store *own_store(void) {
  struct store *store = __atomic_load_n(&current, __ATOMIC_ACQUIRE);
  return store && store->pid == process->pid && store->pid ? store : NULL;
}

COLD static struct store *new_store(void) {
  struct store *before = __atomic_load_n(&current, __ATOMIC_ACQUIRE);
  if (before && before->pid == process->pid) return before;
  struct store *store = process_allocate(sizeof *store);
  if (!store) return NULL;
  store->pid = process->pid;
  if (!__atomic_compare_exchange_n(&current, &before, store, false, __ATOMIC_RELEASE,
                                   __ATOMIC_RELAXED))
    SYS(munmap, store, sizeof *store);
  return own_store();
}

static bool change_pool(u64 *pool, u64 *seen, u32 first) {
  return __atomic_compare_exchange_n(pool, seen, ((*seen >> 32) + 1) << 32 | first, true,
                                     __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

struct command *command_take(unsigned pool) {
  struct store *store = own_store();
  if (unlikely(!store) && !(store = new_store())) return NULL;
  u64 seen = __atomic_load_n(&store->pools[pool], __ATOMIC_ACQUIRE);
  for (u32 at; (at = (u32)seen);)
    if (change_pool(&store->pools[pool], &seen, store->commands[at].next))
      return &store->commands[at];
  if (__atomic_load_n(&store->used, __ATOMIC_RELAXED) >= COMMAND_LIMIT) return NULL;
  u32 at = __atomic_add_fetch(&store->used, 1, __ATOMIC_RELAXED);
  if (at >= COMMAND_LIMIT) return NULL;
  store->commands[at].pool = (u8)pool;
  return &store->commands[at];
}

void command_give_back(struct command *command) {
  u64 *pool = &current->pools[command->pool], seen = __atomic_load_n(pool, __ATOMIC_RELAXED);
  do command->next = (u32)seen;
  while (!change_pool(pool, &seen, (u32)(command - current->commands)));
}

void pools_forget(void) {
  struct store *store = own_store();
  for (u32 i = 1; store && i <= least(store->used, COMMAND_LIMIT - 1); i++)
    if (store->commands[i].pool) store->commands[i].event = store->commands[i].start_event = NULL;
}

static struct list *list_of(const struct queue *queue) { return &current->lists[queue - queues]; }

void pending_add(struct queue *queue, struct command *command) {
  struct list *list = list_of(queue);
  __atomic_add_fetch(&list->count, 1, __ATOMIC_RELAXED);
  command->next = __atomic_load_n(&list->newest, __ATOMIC_RELAXED);
  while (!__atomic_compare_exchange_n(&list->newest, &command->next,
                                      (u32)(command - current->commands), true, __ATOMIC_RELEASE,
                                      __ATOMIC_RELAXED));
}

u32 pending_count(const struct queue *queue) {
  return own_store() ? __atomic_load_n(&list_of(queue)->count, __ATOMIC_ACQUIRE) : 0;
}

bool pending_is_due(const struct queue *queue) {
  u32 count = pending_count(queue);
  return count && count >= list_of(queue)->left_by_visit + DUE_EVERY;
}

static void append_added(struct list *list, struct command *commands) {
  u32 newest = __atomic_exchange_n(&list->newest, 0, __ATOMIC_ACQUIRE), oldest = 0;
  for (u32 at = newest, older; at; oldest = at, at = older) {
    older = commands[at].next;
    commands[at].next = oldest;
  }
  if (!newest) return;
  *(list->first ? &commands[list->last].next : &list->first) = oldest;
  list->last = newest;
}

bool pending_visit(struct queue *queue, bool thorough, visitor *visit, void *data) {
  if (!pending_count(queue)) return true;
  struct list *list = list_of(queue);
  struct command *commands = current->commands;
  if (__atomic_exchange_n(&list->is_visited, true, __ATOMIC_SEQ_CST)) {
    __atomic_store_n(&list->was_missed, true, __ATOMIC_SEQ_CST);
    if (__atomic_exchange_n(&list->is_visited, true, __ATOMIC_SEQ_CST)) return false;
  }
  append_added(list, commands);
  /* Finished commands must not pile up behind a few that are stuck. */
  thorough |= !queue->is_in_order && list->count >= 2 * list->left_by_thorough_visit + DUE_EVERY;
  u32 patience = thorough ? UINT32_MAX : queue->is_in_order ? 1 : RUNNING_OUT_OF_ORDER;
  u32 *link = &list->first, kept = 0, over = 0;
  for (u32 at; (at = *link) && patience;) {
    enum verdict verdict = visit(queue, &commands[at], data);
    if (verdict == COMMAND_OVER) {
      *link = commands[at].next;
      command_give_back(&commands[at]);
      over++;
    } else {
      patience -= verdict == COMMAND_RUNNING;
      link = &commands[kept = at].next;
    }
  }
  if (!*link) list->last = kept;
  u32 left = list->left_by_visit = __atomic_sub_fetch(&list->count, over, __ATOMIC_RELEASE);
  if (thorough || left < list->left_by_thorough_visit) list->left_by_thorough_visit = left;
  __atomic_store_n(&list->is_visited, false, __ATOMIC_SEQ_CST);
  return true;
}

bool pending_was_missed(struct queue *queue) {
  bool *missed = own_store() ? &list_of(queue)->was_missed : NULL;
  return missed && __atomic_load_n(missed, __ATOMIC_SEQ_CST) &&
         __atomic_exchange_n(missed, false, __ATOMIC_SEQ_CST);
}
