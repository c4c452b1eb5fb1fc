/* The files of a trace, as docs/trace-format.md describes them. */
#pragma once
#include "base.h"

#define FORMAT 1
#define MANIFEST "{\"format\": 1}\n"
#define PROCESS_MAGIC "urtproc1"
#define CHUNK_MAGIC "urtchnk1"

enum loss {
  LOSS_PAUSED,
  LOSS_DISK_FULL,
  LOSS_SIZE_LIMIT,
  LOSS_UNWRITABLE,
  LOSS_RETURN,
  LOSS_HOOK,
  LOSS_CONTENT,
  LOSS_XPTI,
  LOSS_UNTIMED,
  LOSS_SITE,
  LOSS_PYTHON,
  LOSS_ELSEWHERE,
  LOSS_KINDS = 16,
};

struct process_header {
  char magic[8];
  u32 pid, parent;
  u64 began;
  int64_t realtime_offset;
  u64 exited;
  u32 paused;
  /* Every call reads `paused`, so what is written often stays off its cache line. */
  _Alignas(64) u64 written;
  _Alignas(64) u64 losses[LOSS_KINDS];
};
_Static_assert(sizeof(struct process_header) == 256, "process header");
#define NOTES_LIMIT (64 * KIB - sizeof(struct process_header))

struct chunk_header {
  char magic[8];
  u64 first, base;
  u32 tid, count, heap, span, calls, checksum;
};

struct record {
  u32 start, duration, entry, exit;
};
#define FUNCTION_SHIFT 18
#define FUNCTION_LIMIT (1u << 14)
#define DEPTH_SHIFT 18
#define DEPTH_LIMIT 255u
#define RECORD_RETURNED (1u << 26)
#define RECORD_FAILED (1u << 27)
#define RECORD_HIDDEN (1u << 28)

#define CHUNK_RECORDS 6144u
#define CHUNK_HEAP (256 * KIB)
#define CHECKSUM_BLOCK 1024u

struct live_chunk {
  struct chunk_header header;
  _Alignas(64) struct record records[CHUNK_RECORDS];
  u8 heap[CHUNK_HEAP];
};

enum reference { REFERENCE_NULL, REFERENCE_NOT_READ };
#define BLOB_UNREADABLE 0x4000u
#define BLOB_CUT 0x8000u
#define BLOB_LIMIT (8 * KIB)
#define PART_LIMIT (48 * KIB)
/* Past PART_LIMIT only empty blobs are added, at most one for every pointer copied. */
#define PART_RESERVE (64 * KIB)
#define POINTER_DEPTH_LIMIT 16
#define CONTENT_LIMIT GIB

struct content {
  u8 hash[16];
  u64 size;
};
