/* Appends records to a lane's mapped chunk, and moves full chunks to its segment files. */
#pragma once
#include "trace/format.h"

struct writer {
  struct live_chunk *chunk;
  u32 count, capacity;      /* a capacity of 0 sends every call to writer_make_room */
  u32 heap_used, uncounted; /* hidden calls and late returns */
  u32 body_limit;           /* the chunk is full once its records and heap pass this. */
  u64 first, base;
  u32 lane, tid;

  u32 segment, generation;
  bool is_light; /* records were over a quarter of the last chunk */
  u64 segment_size, segment_reserved, claimed;
  enum loss refusal;
  u64 retry_at, opened_at;
  u32 checksums[sizeof(struct live_chunk) / CHECKSUM_BLOCK + 1];
};

INLINE bool writer_has_heap(const struct writer *writer) {
  return writer->heap_used <= CHUNK_HEAP - PART_RESERVE;
}

INLINE bool writer_has_room(const struct writer *writer) {
  return writer->count < writer->capacity && writer_has_heap(writer) &&
         writer->count * (u32)sizeof(struct record) + writer->heap_used <= writer->body_limit;
}

INLINE void writer_append(struct writer *writer, struct record record) {
  writer->chunk->records[writer->count++] = record;
  /* From here on, the record survives the death of the process. */
  __atomic_store_n(&writer->chunk->header.count, writer->count, __ATOMIC_RELEASE);
}

/* Starts an empty chunk at `now`. If it cannot, `refusal` says why, and what was written stays. */
bool writer_make_room(struct writer *writer, u64 now);

/* Whether a record that starts at `now` can be appended, in a new chunk if need be. */
INLINE bool writer_room_at(struct writer *writer, u64 now) {
  return likely(writer_has_room(writer) && now - writer->base <= UINT32_MAX) ||
         writer_make_room(writer, now);
}

/* Writes out what is left and removes the live file. The writer may be used again. */
void writer_close(struct writer *writer);
/* For a lane whose thread is still running at exit. Its live file stays. */
void writer_abandon(const struct writer *writer);
