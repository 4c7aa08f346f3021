// An x86-64 kernel with each kind of patch site. Its tables have the layouts of Linux 6.12
// with NEW, those of Linux 4.19 with OLD, and one of no version with FUTURE. Else it has none.
#include "names.h"

	.text
	.globl main
func main
at trace;      call __fentry__
at labelOff;   .nops 5
at labelOn;    jmp cold
at warm;       mov $1, %eax
at staticCall; call __SCT__hook
at back1;      mov $2, %eax
at plainCall;  call first
at back2;      mov $3, %eax
at thunkCall;  call thunk
at back3;      mov $4, %eax
at altSite;    .fill 6, 1, 0x90
at back4;      mov $5, %eax
at paravirt;   call *0x100(%rip)
at back5;      mov $6, %eax
at staticTail; jmp __SCT__hook
at cold;       mov $7, %eax
at coldEnd;    jne warm
at mainRet;    jmp return_thunk
endfunc main

func __pfx_first
	.fill 16, 1, 0x90
endfunc __pfx_first

func first
at firstTrace; .nops 5
at firstBody;  mov $8, %eax
at firstRet;   jmp return_thunk
endfunc first

func second
	mov $9, %eax
at secondRet; ret
endfunc second

func idle
	.fill 40, 1, 0x90
	ret
endfunc idle

.irp name, __fentry__, return_thunk
func \name
	ret
endfunc \name
.endr

func thunk
	jmp *%rax
endfunc thunk

func __SCT__hook
	jmp first
endfunc __SCT__hook

func interrupt
	nop
at interruptEnd; iretq
endfunc interrupt
.LentryEnd:

	.section .altinstr_replacement, "ax"
.Lreplacement:
	nop
	call second

#if defined NEW || defined OLD || defined FUTURE
	.set __entry_text_start, interrupt
	.set __entry_text_end, .LentryEnd

	.section .rodata
	.quad 0
__start___jump_table:
#if defined OLD
	.quad labelOff, cold, 0
	.quad labelOn, cold, 0
#elif defined NEW
	.long labelOff - ., cold - ., 0, 0
	.long labelOn - ., cold - ., 0, 0
#else
	.long 0x1000000, labelOff - ., cold - ., 0x1000000, 0
#endif
__stop___jump_table:
__start_static_call_sites:
	.long staticCall - ., 0
	.long staticTail - ., 1
__stop_static_call_sites:
__start_mcount_loc:
	.quad trace, 0, firstTrace
__stop_mcount_loc:

	.section .retpoline_sites, "a"
	.long thunkCall - .
	.section .return_sites, "a"
	.long mainRet - ., firstRet - .
	.section .call_sites, "a"
	.long plainCall - .
	.section .parainstructions, "a"
	.quad paravirt, 6 << 8

	.section .altinstructions, "a"
	.long altSite - ., .Lreplacement - .
#if defined OLD
	.short 7
	.byte 6, 6, 6
#else
	.long 7
	.byte 6, 6
#endif
#endif
