/* With --stacks, a mark before each outermost call names its site. What the name stands for is
 * written once, beside the calls, where the flight recorder does not remove it. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "attach/late.h"
#include "call/record.h"
#include "sites/cache.h"
#include "sites/modules.h"
#include "sites/native.h"
#include "sites/python.h"

#define TEXT_LIMIT 4096

struct site_header {
  u64 key, offset;
  int32_t line;
  u16 sizes[4]; /* of what follows: library, build, Python file and Python function */
  u16 widths[2];
};

/* Zeroed in a forked child, which has a file of its own. */
static struct described {
  int lock;
  bool told_of_python;
  struct cache keys;
} *described;
static void (*mark_site)(u64 key);
static __thread u64 last_key __attribute__((tls_model("initial-exec")));

static int append(const struct iovec *pieces, int count) {
  char path[NAME_LIMIT];
  int error = process_open();
  snprintf(path, sizeof path, "sites/%s", process->name);
  int root = error ? error : trace_open(".", O_PATH);
  if (root < 0) return root;
  SYS(mkdirat, root, "sites", 0700);
  SYS(close, root);
  return trace_append(path, pieces, count);
}

COLD static void describe(u64 key, uintptr_t address, struct python_site site) {
  const struct module *module = module_at(address);
  struct site_header header = {key, module ? address - module->bias : 0, 0, {0}, {1, 1}};
  struct iovec pieces[5] = {{&header, sizeof header}};
  if (module) {
    pieces[1] = (struct iovec){(void *)module->path, strlen(module->path)};
    pieces[2] = (struct iovec){(void *)module->build, strlen(module->build)};
  }
  for (int i = 0; site.code && i < 2; i++) {
    struct python_text text = i ? python_function(site) : python_file(site);
    pieces[3 + i] = (struct iovec){(void *)text.bytes.start, least(text.bytes.size, TEXT_LIMIT)};
    header.widths[i] = text.width;
  }
  if (site.code) header.line = python_line(site);
  for (size_t i = 0; i < LENGTH(header.sizes); i++) header.sizes[i] = (u16)pieces[i + 1].iov_len;
  u64 mask = process_lock(&described->lock);
  if (append(pieces, LENGTH(pieces))) process_count_loss(LOSS_SITE);
  if (python_is_unknown() && !described->told_of_python) process_count_loss(LOSS_PYTHON);
  described->told_of_python = true;
  cache_put(&described->keys, key, 1);
  process_unlock(&described->lock, mask);
}

static u64 find_site(const struct observed *observed) {
  uintptr_t address = native_site(observed);
  struct python_site site = python_site();
  if (!address && !site.code) return 0;
  u64 key = hash_pair(native_key(address), python_key(site));
  if (unlikely(!cache_get(&described->keys, key))) describe(key, address, site);
  return key;
}

/* A runtime's calls to the layer below need no mark: they have the site of the call around them. */
static bool is_inside_recorded_call(const struct call *call) {
  const struct lane *lane = own_lane;
  for (u32 slot = lane ? lane->open_count : 0; slot--;) {
    const struct hook *hook = lane->open[slot].hook;
    if (lane->open[slot].call == call || hook->function->flags & FUNCTION_CALLBACK) break;
    if (hook->mode == HOOK_RECORDED) return true;
  }
  return false;
}

INLINE bool is_marking(void) {
  return settings.stacks && mark_site && !(process->header && process->header->paused);
}

static void arriving(struct observed *observed) {
  /* A block with sites has ended inside one without. */
  if (unlikely(!settings.stacks) && last_key) mark_site(last_key = 0);
  if (!is_marking()) return;
  bool is_nested = is_inside_recorded_call(observed->call);
  if (observed->hook->function->flags & FUNCTION_CALLBACK) {
    if (is_nested) *observed->scratch = last_key;
    if (!is_nested && last_key) mark_site(last_key = 0);
  } else if (!is_nested) {
    mark_site(last_key = find_site(observed));
  }
}

/* After a callback that made calls of its own, the call around it goes on. */
static void done(struct observed *observed) {
  if (*observed->scratch && *observed->scratch != last_key && is_marking())
    mark_site(last_key = *observed->scratch);
}

static bool wants(const struct layer *layer, const struct function *function) {
  if (!settings.stacks && !attached_late) return false;
  unsigned index = function_index(layer->plan, function);
  if (index > layer->plan->function_count) return false;
  bool is_raw = index == layer->plan->function_count;
  if (!is_raw && layer->modes[index] != HOOK_RECORDED) return false;
  if (!described) described = process_allocate(sizeof *described);
  if (described && !mark_site) mark_site = mark_function("urtrace_site");
  return true;
}

OBSERVER(80, sites) = {
    .wants = wants,
    .at = {[OBSERVE_ARRIVING] = arriving, [OBSERVE_DONE] = done},
    .scratch_words = 1,
};
