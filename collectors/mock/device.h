/* Platforms, their devices, and the simulated clocks. */
#pragma once
#include "mock/call.h"
#include "mock/description.h"

struct device {
  struct object *object;
  unsigned index, ordinal;
  u64 memory_used, memory_size, largest_allocation, largest_group;
  u64 busy_until, busy_for_default_until;
  u64 clock_offset, latency_ns, kernel_ns;
  double clock_rate, item_ns, byte_ns;
};

struct platform {
  struct object *object, *adapter;
  struct description description;
  unsigned device_count;
  struct device devices[DEVICE_LIMIT];
};

extern bool platforms_are_configured;
extern unsigned platform_count, device_count;
extern u64 time_skipped;

/* Configures from URTRACE_MOCK. */
void platforms_start(void);
/* Returns what is wrong with the setting, and then changes nothing. */
const char *platforms_configure(const char *setting);
struct object *device_by_ordinal(u64 ordinal);
struct object *default_queue(struct call *call);

/* CLOCK_MONOTONIC, plus whatever a test has skipped. */
u64 host_time(void);
u64 device_time(const struct device *device, u64 host);

/* The count-then-fill protocol. */
struct list {
  enum kind kind;
  bool creates;
  bool counts_given; /* the count is of those handed out, unless there was room for none */
  u64 capacity, *handles;
  void *count;
  unsigned count_size;
  u64 device_type, parts;
};
bool list(struct call *call, const struct list *request);

/* A context's devices: those listed, or else the platform's devices of a type. */
struct gather {
  const u64 *devices;
  u64 count, platform, device_type;
};
bool gather(struct call *call, const struct gather *request);

struct on_device {
  int32_t ordinal;
  bool selects;
};
bool on_device(struct call *call, const struct on_device *request);
