/* One trampoline for every function, whatever its signature. See call/frame.h. */
#include "arch/offsets.h"

.macro arguments move
  \move x0, x1, [sp, FRAME_INTEGERS]
  \move x2, x3, [sp, FRAME_INTEGERS+16]
  \move x4, x5, [sp, FRAME_INTEGERS+32]
  \move x6, x7, [sp, FRAME_INTEGERS+48]
  \move x8, x9, [sp, FRAME_INTEGERS+64] /* x8 points to a large result */
  \move q0, q1, [sp, FRAME_VECTORS]
  \move q2, q3, [sp, FRAME_VECTORS+32]
  \move q4, q5, [sp, FRAME_VECTORS+64]
  \move q6, q7, [sp, FRAME_VECTORS+96]
.endm

.macro results move
  \move x0, x1, [sp, FRAME_RESULT]
  \move q0, q1, [sp, FRAME_RESULT_VECTORS]
  \move q2, q3, [sp, FRAME_RESULT_VECTORS+32]
.endm

.macro pop_frame
  add sp, sp, FRAME_LINK
  ldp x29, x30, [sp], 16
  .cfi_def_cfa sp, 0
  .cfi_restore x29
  .cfi_restore x30
.endm

  .text
  .hidden hook_stubs
  .globl hook_stubs

  .p2align 6
  .type urtrace_trampoline, %function
urtrace_trampoline: /* x16 holds the hook */
  .cfi_startproc
  stp x29, x30, [sp, -16]!
  .cfi_def_cfa_offset 16
  .cfi_offset x29, -16
  .cfi_offset x30, -8
  mov x29, sp
  .cfi_def_cfa_register x29
  sub sp, sp, FRAME_LINK
  arguments stp
  str x16, [sp, FRAME_HOOK]
  mov x0, sp
  bl call_enter
  mov x16, x0
  arguments ldp
  cbz x16, 1f
  blr x16
  results stp
  mov x0, sp
  bl call_leave
  results ldp
  .cfi_remember_state
  pop_frame
  ret
1:
  .cfi_restore_state
  ldr x16, [sp, FRAME_HOOK]
  ldr x16, [x16]
  pop_frame
  br x16
  .cfi_endproc
  .size urtrace_trampoline, . - urtrace_trampoline

  .p2align 4
  .type hook_stubs, %function
hook_stubs:
  .cfi_startproc
  .set index, 0
  .rept HOOK_COUNT
  hint 34 /* bti c */
  adrp x16, hooks+index*HOOK_SIZE
  add x16, x16, :lo12:hooks+index*HOOK_SIZE
  b urtrace_trampoline
  .set index, index + 1
  .endr
  .cfi_endproc
  .size hook_stubs, . - hook_stubs

  .section .note.GNU-stack, "", %progbits
