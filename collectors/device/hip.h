/* Times HIP's commands by an event before and an event after each, on its stream. */
#pragma once
#include "device/harvest.h"

/* What own calls would disturb in a thread. */
struct hip_state {
  int error, capture_mode;
};

void hip_state_save(struct hip_state *state, const struct runtime *runtime);
void hip_state_restore(struct hip_state *state, const struct runtime *runtime);
visitor hip_read;

void hip_before_enqueue(struct observed *observed);
void hip_after_enqueue(struct observed *observed);
void hip_before_destroy(struct observed *observed);
void hip_before_reset(struct observed *observed);
void hip_after_error_query(struct observed *observed);
