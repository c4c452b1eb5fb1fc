#pragma once

/* The kernel lists this clock source only while the counter is steady and agrees across CPUs. */
#define COUNTER_CLOCK_SOURCE "tsc"

#define STATIC_TLS_RELOCATION R_X86_64_TPOFF64

#define WIDE_VECTORS __attribute__((target_clones("avx2", "default")))

INLINE u64 counter_ticks(void) { return __builtin_ia32_rdtsc(); }

INLINE long system_call(long number, long a, long b, long c, long d, long e, long f) {
  register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
  __asm__ volatile("syscall"
                   : "+a"(number)
                   : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                   : "rcx", "r11", "memory");
  return number;
}
