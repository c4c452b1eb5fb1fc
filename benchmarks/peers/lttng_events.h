/* An entry and an exit event for each timed call, with the arguments that urtrace records. */
#undef LTTNG_UST_TRACEPOINT_PROVIDER
#define LTTNG_UST_TRACEPOINT_PROVIDER peer
#undef LTTNG_UST_TRACEPOINT_INCLUDE
#define LTTNG_UST_TRACEPOINT_INCLUDE "lttng_events.h"

#if !defined(LTTNG_EVENTS_H) || defined(LTTNG_UST_TRACEPOINT_HEADER_MULTI_READ)
#define LTTNG_EVENTS_H
#include <lttng/tracepoint.h>

#define HANDLE(name) lttng_ust_field_integer_hex(uintptr_t, name, (uintptr_t)name)
#define NUMBER(type, name) lttng_ust_field_integer(type, name, name)
#define ARRAY(type, name, count) lttng_ust_field_sequence(type, name, name, uint32_t, count)

LTTNG_UST_TRACEPOINT_EVENT(peer, set_arg,
  LTTNG_UST_TP_ARGS(void *, kernel, uint32_t, index, size_t, size, const void *, value),
  LTTNG_UST_TP_FIELDS(HANDLE(kernel) NUMBER(uint32_t, index) NUMBER(size_t, size)
                      ARRAY(uint8_t, value, size)))

LTTNG_UST_TRACEPOINT_EVENT(peer, launch,
  LTTNG_UST_TP_ARGS(void *, queue, void *, kernel, uint32_t, dims, const size_t *, offset,
                    const size_t *, global, const size_t *, local, uint32_t, waits,
                    const uintptr_t *, after),
  LTTNG_UST_TP_FIELDS(HANDLE(queue) HANDLE(kernel) NUMBER(uint32_t, dims)
                      ARRAY(size_t, offset, dims) ARRAY(size_t, global, dims)
                      ARRAY(size_t, local, dims) NUMBER(uint32_t, waits)
                      ARRAY(uintptr_t, after, waits)))

LTTNG_UST_TRACEPOINT_EVENT(peer, get_info,
  LTTNG_UST_TP_ARGS(void *, adapter, int, name, size_t, size),
  LTTNG_UST_TP_FIELDS(HANDLE(adapter) NUMBER(int, name) NUMBER(size_t, size)))

LTTNG_UST_TRACEPOINT_EVENT(peer, get_version, LTTNG_UST_TP_ARGS(), LTTNG_UST_TP_FIELDS())

LTTNG_UST_TRACEPOINT_EVENT(peer, returned,
  LTTNG_UST_TP_ARGS(int, status),
  LTTNG_UST_TP_FIELDS(NUMBER(int, status)))

LTTNG_UST_TRACEPOINT_EVENT(peer, answered,
  LTTNG_UST_TP_ARGS(int, status, size_t, size, const void *, value),
  LTTNG_UST_TP_FIELDS(NUMBER(int, status) ARRAY(uint8_t, value, status ? 0 : size)))

#endif
#include <lttng/tracepoint-event.h>
