/* The trampoline's frame and its stubs, for assembly. urtrace/record/plan_abi.py has the same. */
#pragma once

#define FRAME_OUTGOING 0
#define FRAME_INTEGERS 256
#define FRAME_VECTORS 336
#define FRAME_RESULT 464
#define FRAME_RESULT_VECTORS 480
#define FRAME_HOOK 544
#define FRAME_CAPACITIES 992
#define FRAME_LINK 1008
#define FRAME_INCOMING 1024

#define HOOK_COUNT 16384
#define HOOK_SIZE 32
#define HOOK_STACK_WORDS 27
#define ANY_SIGNATURE 255
#define STUB_SIZE 16
