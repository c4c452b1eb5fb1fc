#include "mock/thread.h"

#include <stdio.h>
#include <string.h>

#include "mock/value.h"

__thread struct thread thread;

int32_t last_error(int32_t before, const struct last_error *request) {
  thread.last_error = request->clears ? 0 : before;
  return before;
}

bool push_shape(struct call *call, const struct push_shape *request) {
  if (thread.depth == LENGTH(thread.shapes)) return fail(call, BAD_OPERATION);
  struct launch_shape *shape = &thread.shapes[thread.depth++];
  memcpy(shape->grid, request->grid, sizeof shape->grid);
  memcpy(shape->block, request->block, sizeof shape->block);
  shape->shared_bytes = request->shared_bytes, shape->stream = request->stream;
  return true;
}

bool pop_shape(struct call *call, const struct pop_shape *request) {
  if (!thread.depth) return fail(call, BAD_OPERATION);
  const struct launch_shape *shape = &thread.shapes[--thread.depth];
  if (request->grid) memcpy(request->grid, shape->grid, sizeof shape->grid);
  if (request->block) memcpy(request->block, shape->block, sizeof shape->block);
  return put(request->shared_bytes, 8, shape->shared_bytes) &&
         put(request->stream, 8, shape->stream);
}

bool name_status(struct call *call, const struct name_status *request) {
  const struct symbol *symbol = call->api->statuses;
  while (symbol->name && (int32_t)symbol->value != request->status) symbol++;
  return put(request->name, 8, (u64)(symbol->name ? symbol->name : "hipErrorUnknown"));
}

bool entry_point(struct call *call, const struct entry_point *request) {
  if (!need(call, (u64)request->name)) return false;
  const struct release *release = release_newest(call->api->front);
  char revised[128];
  snprintf(revised, sizeof revised, "%sR0600", request->name);
  void *function = request->version >= 600 ? release_function(release, revised) : NULL;
  if (!function) function = release_function(release, request->name);
  put(request->function, 8, (u64)function);
  return function || !request->must_exist || fail(call, BAD_VALUE);
}
