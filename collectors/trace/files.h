/* Files, reached by path for each use: a descriptor left open would show in the program's table,
 * and could be closed and reused behind our back. Failures are -errno. */
#pragma once
#include <sys/uio.h>

#include "base.h"

struct span {
  const u8 *start;
  size_t size;
};

/* Zeroed pages, or NULL. */
void *pages_allocate(size_t size);

/* A read-only mapping of a whole file, empty on failure. */
struct span file_view(int directory, const char *path);
void file_unview(struct span view);
/* Reads a short text file without its last newline. Empty on failure. */
void file_read_line(const char *path, char *text, size_t capacity);
/* Calls `visit` for each name that does not start with a dot. */
void directory_visit(const char *path,
                     void (*visit)(int directory, const char *name, void *context), void *context);

/* The rest take names inside the trace, such as "calls/x". */
#define NAME_LIMIT 160
int trace_open(const char *name, int flags);
bool trace_has(const char *name);
void trace_remove(const char *name);
/* Whether it is of another format, which these files must not be mixed into. */
bool trace_is_foreign(void);
/* Makes whatever is missing of the directory. */
int trace_prepare(void);
/* Makes a file appear whole or not at all. */
int trace_publish(const char *name, const struct iovec *pieces, int count);
/* Appends all of it or none. */
int trace_append(const char *name, const struct iovec *pieces, int count);
/* Allocates blocks up to `size` without growing the file, or with 0 gives the unused ones back. */
void trace_reserve(const char *name, u64 size);
int trace_overwrite(const char *name, u64 offset, struct span bytes);
/* Maps the start of a file shared, over `*address` unless that is NULL. */
int trace_map(const char *name, size_t size, void **address);
/* The process's RLIMIT_FSIZE. Writing past it would kill the program with SIGXFSZ. */
u64 file_size_limit(void);
