/* Records the calls that XPTI reports. Their arguments are laid out as the trampoline would have
 * them, so one plan serves both. */
#include <string.h>

#include "call/record.h"
#include "call/stages.h"
#include "hooks/xpti.h"

#define RAW_WORDS 24

/* XPTI's function_with_args_t. */
struct payload {
  u32 function_id;
  const char *name;
  u8 **arguments; /* a pointer to each */
  int32_t *result;
};

const struct layer *xpti_layer;

static const struct hook left_out;
static const struct hook *hooks_by_id[1024];

COLD static const struct hook *find_hook(const struct payload *payload) {
  /* No call goes through this hook, so the name can stand for its target. */
  const struct hook *hook =
      hook_of_stub(hook_by_name(xpti_layer, payload->name, (void *)payload->name, 0));
  if (!hook) hook = &left_out;
  if (payload->function_id < LENGTH(hooks_by_id))
    __atomic_store_n(&hooks_by_id[payload->function_id], hook, __ATOMIC_RELEASE);
  return hook;
}

INLINE const struct hook *hook_for(const struct payload *payload) {
  const struct hook *hook = NULL;
  if (likely(payload->function_id < LENGTH(hooks_by_id)))
    hook = __atomic_load_n(&hooks_by_id[payload->function_id], __ATOMIC_ACQUIRE);
  return likely(hook) ? hook : find_hook(payload);
}

/* With no spec the count is unknown. Arguments lie close to their list, on the same stack. */
READS_FOREIGN COLD static void gather_raw(const struct lane *lane, const struct location *location,
                                          u8 **arguments, u8 *frame) {
  size_t count =
      memory_readable(&lane->stack, (u8 *)arguments, RAW_WORDS * sizeof(u64)) / sizeof(u64);
  for (size_t i = 0; i < RAW_WORDS; i++) {
    if (i < count && ((uintptr_t)arguments[i] - (uintptr_t)arguments + GRAIN > 2 * GRAIN ||
                      memory_readable(&lane->stack, arguments[i], sizeof(u64)) < sizeof(u64)))
      count = i;
    *(loose64 *)(frame + location[i].from) =
        i < count ? load_integer(arguments[i], sizeof(u64)) : 0;
  }
}

INLINE void gather(const struct lane *lane, const struct hook *hook, u8 **arguments,
                   struct frame *frame, bool returned) {
  const struct location *location = plan_at(hook->layer->plan, hook->function->locations);
  if (unlikely(hook->function == plan_raw_function(hook->layer->plan)))
    return gather_raw(lane, location, arguments, (u8 *)frame);
  for (unsigned i = 0, count = hook->function->location_count; i < count; i++, location++) {
    u8 *to = (u8 *)frame + location_offset(location, returned);
    if (likely(location->size == 8))
      *(loose64 *)to = *(const loose64 *)arguments[i];
    else if (likely(location->size == 4))
      *(loose64 *)to = *(const loose32 *)arguments[i];
    else if (location->size)
      memcpy(to, arguments[i], location->size);
    else
      *(loose64 *)to = (u64)arguments[i];
  }
}

/* Hands the runtime the arguments that were changed in the frame. */
static void scatter(const struct hook *hook, u8 **arguments, const struct frame *frame,
                    bool returned) {
  if (hook->function == plan_raw_function(hook->layer->plan)) return;
  const struct location *location = plan_at(hook->layer->plan, hook->function->locations);
  for (unsigned i = 0; i < hook->function->location_count; i++, location++)
    memcpy(arguments[i], (const u8 *)frame + location_offset(location, returned), location->size);
}

/* A shared loader in the same process may report a call that its hook has just recorded. */
INLINE bool is_wanted(const struct lane *lane, const struct hook *hook,
                      const struct open_call *enclosing) {
  if (likely(!enclosing)) return true;
  if (lane->open_count >= OPEN_LIMIT) return process_count_loss(LOSS_UNWRITABLE), false;
  return !enclosing->is_own && (enclosing->hook->number != hook->number ||
                                enclosing->call == &lane->reported[lane->open_count - 1]);
}

void xpti_call_begins(const void *data) {
  const struct payload *payload = data;
  const struct hook *hook = hook_for(payload);
  if (!hook->mode) return;
  record_expect(hook);
  struct lane *lane = lane_acquire();
  if (unlikely(!lane)) return process_count_loss(LOSS_UNWRITABLE);
  struct frame frame;
  stack_reach(&lane->stack, &frame);
  const struct open_call *enclosing = record_enclosing(lane, payload->arguments);
  if (!is_wanted(lane, hook, enclosing)) return lane_release(lane);
  struct call *call = &lane->reported[lane->open_count];
  struct observed observed = {call->hook = hook, call, &frame, NULL, NULL, 0};
  gather(lane, hook, payload->arguments, &frame, false);
  if (unlikely(call->observers = observers_concerned(&observed))) {
    lane_release(lane);
    observers_prepare(call);
    observers_run(OBSERVE_ARRIVING, &observed);
    lane_acquire();
  }
  record_begin(lane, call, &frame, payload->arguments, enclosing);
  lane_release(lane);
  if (unlikely(call->observers)) observers_run(OBSERVE_BEFORE, &observed);
  if (unlikely(hook->function->inputs.actions || (call->observers && call->replaced_count)))
    scatter(hook, payload->arguments, &frame, false);
}

static void end_observed(struct lane *lane, struct call *call, const struct payload *payload,
                         struct frame *frame) {
  struct observed observed = {call->hook, call, frame, NULL, NULL, *payload->result};
  lane_release(lane);
  observers_run(OBSERVE_AFTER, &observed);
  if (call->replaced_count) scatter(call->hook, payload->arguments, frame, true);
  *payload->result = observed.status;
  lane_acquire();
  record_end(lane, call, frame, observed.status);
  /* The lane's copy is free again, and a callback may take it while the observers run. */
  observed.call = observers_copy(&frame->call, call);
  lane_release(lane);
  observers_run(OBSERVE_DONE, &observed);
}

void xpti_call_ends(const void *data) {
  const struct payload *payload = data;
  const struct hook *hook = hook_for(payload);
  struct lane *lane = hook->mode ? lane_acquire() : NULL;
  if (!lane) return;
  for (u32 slot = lane->open_count; slot--;) {
    if (lane->open[slot].position != payload->arguments || lane->open[slot].hook != hook) continue;
    struct frame frame;
    if (hook->function->outputs.ops || lane->reported[slot].observers)
      gather(lane, hook, payload->arguments, &frame, true);
    if (unlikely(lane->reported[slot].observers))
      return end_observed(lane, &lane->reported[slot], payload, &frame);
    record_end(lane, &lane->reported[slot], &frame, *payload->result);
    break;
  }
  lane_release(lane);
}
