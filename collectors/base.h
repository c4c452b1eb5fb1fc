/* What every file needs: integer names, unaligned access and raw system calls. */
#pragma once
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>

typedef uint8_t u8;
typedef uint16_t u16;
typedef uint32_t u32;
typedef uint64_t u64;

#define EXPORT __attribute__((visibility("default")))
#define HIDDEN __attribute__((visibility("hidden")))
#define INLINE static inline __attribute__((always_inline))
#define COLD __attribute__((cold, noinline))
/* Reads the application's memory beyond what it passed, which a sanitizer would report. */
#define READS_FOREIGN __attribute__((no_sanitize("address")))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#define LENGTH(array) (sizeof(array) / sizeof(*(array)))
#define KIB 1024ull
#define MIB (KIB * KIB)
#define GIB (KIB * MIB)
/* The smallest page of any supported machine. Memory is readable in at least this grain. */
#define GRAIN 4096ul

INLINE u64 least(u64 a, u64 b) { return a < b ? a : b; }
INLINE u64 greatest(u64 a, u64 b) { return a > b ? a : b; }

typedef u16 __attribute__((aligned(1), may_alias)) loose16;
typedef u32 __attribute__((aligned(1), may_alias)) loose32;
typedef u64 __attribute__((aligned(1), may_alias)) loose64;

INLINE u8 *load_pointer(const u8 *at) { return (u8 *)*(const loose64 *)at; }

INLINE u64 load_integer(const u8 *at, unsigned size) {
  if (size == 8) return *(const loose64 *)at;
  if (size == 4) return *(const loose32 *)at;
  return size == 2 ? *(const loose16 *)at : *at;
}

/* Returns -errno on failure. libc's wrappers would write errno and act on pthread_cancel. */
#define SYS(name, ...) SYS_PADDED(SYS_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define SYS_PADDED(number, a, b, c, d, e, f, ...) \
  system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

#if defined(__x86_64__)
#include "arch/x86_64.h"
#elif defined(__aarch64__)
#include "arch/aarch64.h"
#else
#error "urtrace supports x86-64 and aarch64"
#endif
