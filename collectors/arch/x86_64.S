/* One trampoline for every function, whatever its signature. See call/frame.h. */
#include "arch/offsets.h"

.macro arguments move, vectors
  \move rdi, FRAME_INTEGERS
  \move rsi, FRAME_INTEGERS+8
  \move rdx, FRAME_INTEGERS+16
  \move rcx, FRAME_INTEGERS+24
  \move r8, FRAME_INTEGERS+32
  \move r9, FRAME_INTEGERS+40
  .if \vectors
  \move rax, FRAME_INTEGERS+64 /* how many vector registers a variadic call uses */
  .irp i, 0, 1, 2, 3, 4, 5, 6, 7
  \move xmm\i, FRAME_VECTORS+16*\i, movups
  .endr
  .endif
.endm

.macro results move, vectors
  \move rax, FRAME_RESULT
  \move rdx, FRAME_RESULT+8
  .if \vectors
  \move xmm0, FRAME_RESULT_VECTORS, movups
  \move xmm1, FRAME_RESULT_VECTORS+16, movups
  .endif
.endm

.macro save register, offset, instruction=movq
  \instruction %\register, \offset(%rsp)
.endm

.macro restore register, offset, instruction=movq
  \instruction \offset(%rsp), %\register
.endm

.macro pop_frame
  .cfi_remember_state
  leave
  .cfi_def_cfa rsp, 8
  .cfi_restore rbp
.endm

.macro forward vectors
  arguments save, \vectors
  mov %rsp, %rdi
  call call_enter
  mov %rax, %r11
  arguments restore, \vectors
  test %r11, %r11
  jz 1f
  call *%r11
  results save, \vectors
  mov %rsp, %rdi
  call call_leave
  results restore, \vectors
  pop_frame
  ret
1:
  .cfi_restore_state
  restore r11, FRAME_HOOK
  pop_frame
  jmp *(%r11)
  .cfi_restore_state
.endm

  .text
  .hidden hook_stubs
  .globl hook_stubs

  .p2align 6
  .type urtrace_trampoline, @function
urtrace_trampoline: /* r11 holds the hook */
  .cfi_startproc
  push %rbp
  .cfi_def_cfa_offset 16
  .cfi_offset rbp, -16
  mov %rsp, %rbp
  .cfi_def_cfa_register rbp
  sub $FRAME_LINK, %rsp
  save r11, FRAME_HOOK
  cmpb $ANY_SIGNATURE, HOOK_STACK_WORDS(%r11)
  je 2f
  forward vectors=0
2:
  forward vectors=1
  .cfi_endproc
  .size urtrace_trampoline, . - urtrace_trampoline

  .p2align 4
  .type hook_stubs, @function
hook_stubs:
  .cfi_startproc
  .set index, 0
  .rept HOOK_COUNT
  endbr64
  lea hooks+index*HOOK_SIZE(%rip), %r11
  .byte 0xe9 /* jmp, in its long form so that every stub has one size */
  .long urtrace_trampoline - . - 4
  .set index, index + 1
  .endr
  .cfi_endproc
  .size hook_stubs, . - hook_stubs

  .section .note.GNU-stack, "", @progbits
