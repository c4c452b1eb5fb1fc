#include "trace/writer.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "trace/budget.h"
#include "trace/clock.h"
#include "trace/process.h"

#define RETRY_NS 100000000ull
/* The kernel takes a write that ends on a round offset, into blocks that are already allocated, in
 * half the time. So a chunk is full just short of such an offset, and padded up to it. */
#define ROUND (64 * KIB)
#define PADDING_LIMIT 512u
#define RESERVE_LIMIT (8 * MIB)

/* The body of the largest chunk that would end on a round offset. */
static u32 round_body(const struct writer *writer) {
  u64 size = CHUNK_HEAP - PART_RESERVE - writer->segment_size % ROUND;
  /* Larger is cheaper still, if the records take enough of it for the heap to hold the rest. */
  u64 larger = CHUNK_HEAP - writer->segment_size % CHUNK_HEAP;
  if (writer->is_light && larger >= ROUND) size = larger;
  size -= sizeof(struct chunk_header);
  u64 blocks = (size + CHECKSUM_BLOCK + sizeof(u32) - 1) / (CHECKSUM_BLOCK + sizeof(u32));
  return (u32)(size - blocks * sizeof(u32));
}

static u32 padded_heap(const struct writer *writer) {
  u32 spare = writer->body_limit + PADDING_LIMIT - writer->count * (u32)sizeof(struct record);
  return spare - writer->heap_used <= PADDING_LIMIT ? spare : (writer->heap_used + 3) & ~3u;
}

static void reserve_ahead(struct writer *writer, const char *path) {
  u64 written = writer->segment_size;
  if (written < MIB || written + CHUNK_HEAP <= writer->segment_reserved) return;
  writer->segment_reserved = least(written + least(written, RESERVE_LIMIT), budget_segment_size());
  trace_reserve(path, writer->segment_reserved);
}

static void segment_path(const struct writer *writer, char path[NAME_LIMIT]) {
  snprintf(path, NAME_LIMIT, "calls/%s.%u.%u", process->name, writer->lane, writer->segment);
}

WIDE_VECTORS static u32 sum_words(const void *start, size_t size) {
  u32 sum = 0;
  for (size_t i = 0; i < size / 4; i++) sum += ((const loose32 *)start)[i];
  return sum;
}

static size_t sum_blocks(const struct iovec *pieces, int count, u32 *sums) {
  size_t position = 0;
  for (int i = 0; i < count; i++)
    for (size_t done = 0; done < pieces[i].iov_len;) {
      size_t into = position % CHECKSUM_BLOCK;
      size_t size = least(CHECKSUM_BLOCK - into, pieces[i].iov_len - done);
      u32 *sum = &sums[position / CHECKSUM_BLOCK];
      *sum = (into ? *sum : 1) + sum_words((const u8 *)pieces[i].iov_base + done, size);
      done += size;
      position += size;
    }
  return (position + CHECKSUM_BLOCK - 1) / CHECKSUM_BLOCK;
}

static int append_chunk(struct writer *writer, const char *path, const struct iovec *pieces,
                        int count, u64 size) {
  int error = budget_admit(size, &writer->claimed);
  if (!error) error = trace_append(path, pieces, count);
  if (!error) writer->claimed = 0;
  return error;
}

static int write_out(struct writer *writer) {
  struct live_chunk *chunk = writer->chunk;
  struct chunk_header header = chunk->header;
  header.heap = padded_heap(writer);
  header.span = chunk->records[writer->count - 1].start;
  header.calls = writer->count - writer->uncounted;
  header.checksum = 1 + sum_words(&header, offsetof(struct chunk_header, checksum));
  memset(chunk->heap + writer->heap_used, 0, header.heap - writer->heap_used);

  struct iovec pieces[] = {{&header, sizeof header},
                           {writer->checksums, 0},
                           {chunk->records, writer->count * sizeof(struct record)},
                           {chunk->heap, header.heap}};
  pieces[1].iov_len = sizeof(u32) * sum_blocks(pieces + 2, 2, writer->checksums);
  u64 size = sizeof header + pieces[1].iov_len + pieces[2].iov_len + pieces[3].iov_len;
  if (writer->segment_size && writer->segment_size + size > budget_segment_size()) {
    writer->segment++;
    writer->segment_size = writer->segment_reserved = 0;
  }

  char path[NAME_LIMIT];
  segment_path(writer, path);
  int error = append_chunk(writer, path, pieces, LENGTH(pieces), size);
  if (error == -ENOENT && !process_open() && !trace_prepare())
    error = append_chunk(writer, path, pieces, LENGTH(pieces), size);
  if (error) return error;
  __atomic_add_fetch(&process->header->written, header.calls, __ATOMIC_RELAXED);
  __atomic_store_n(&chunk->header.count, 0, __ATOMIC_SEQ_CST);
  writer->segment_size += size;
  reserve_ahead(writer, path);
  writer->is_light = writer->heap_used < 3 * writer->count * sizeof(struct record);
  writer->first += writer->count;
  writer->count = writer->capacity = writer->heap_used = writer->uncounted = 0;
  return 0;
}

static void live_path(const struct writer *writer, char path[NAME_LIMIT]) {
  snprintf(path, NAME_LIMIT, "live/%s.%u", process->name, writer->lane);
}

/* The zeros are really written: on a full disk, a store into a hole would raise SIGBUS. */
static int map_chunk(struct writer *writer) {
  static u8 zeros[sizeof(struct live_chunk)];
  char path[NAME_LIMIT];
  live_path(writer, path);
  struct iovec pieces[] = {{CHUNK_MAGIC, 8}, {zeros, sizeof zeros - 8}};
  int error = trace_publish(path, pieces, LENGTH(pieces));
  if (!error) error = trace_map(path, sizeof(struct live_chunk), (void **)&writer->chunk);
  if (!error) writer->generation = process->generation;
  return error;
}

static int empty_chunk(struct writer *writer, u64 now) {
  /* A busy lane need not look for its process's file at every chunk. */
  bool is_busy = writer->count && now - writer->opened_at < RETRY_NS && !process->notes_are_stale;
  if (is_busy && !write_out(writer)) return 0;
  writer->opened_at = now;
  int error = process_open();
  return error || !writer->count ? error : write_out(writer);
}

COLD bool writer_make_room(struct writer *writer, u64 now) {
  if (now < writer->retry_at) return false;
  u64 mask = signals_hold();
  int error = empty_chunk(writer, now);
  if (!error && (!writer->chunk || writer->generation != process->generation))
    error = map_chunk(writer);
  if (error) {
    writer->capacity = 0;
    writer->refusal = loss_of_error(error);
    writer->retry_at = now + RETRY_NS;
  } else {
    struct chunk_header *header = &writer->chunk->header;
    header->first = writer->first;
    header->base = writer->base = now;
    header->tid = writer->tid;
    writer->capacity = CHUNK_RECORDS;
    writer->body_limit = round_body(writer) - PADDING_LIMIT;
  }
  signals_restore(mask);
  return !error;
}

void writer_close(struct writer *writer) {
  char path[NAME_LIMIT];
  if (!writer->chunk || empty_chunk(writer, clock_monotonic())) return;
  segment_path(writer, path);
  if (writer->segment_reserved) trace_reserve(path, writer->segment_reserved = 0);
  live_path(writer, path);
  trace_remove(path);
  SYS(munmap, writer->chunk, sizeof(struct live_chunk));
  writer->chunk = NULL;
  writer->capacity = 0;
}

void writer_abandon(const struct writer *writer) {
  bool file_was_deleted = writer->generation != process->generation;
  if (file_was_deleted)
    __atomic_add_fetch(&process->header->written, writer->count - writer->uncounted,
                       __ATOMIC_RELAXED);
}
