// An AArch64 kernel with each kind of patch site. Relocations fill its table of entries.
#include "names.h"

	.text
	.globl main
_stext:
.Lprefix:
	nop
	nop
func main
	bti c
at nops;     nop
	nop
at labelOff; nop
at altOn;    b cold
at altOff;   nop
at back1;    mov x0, #1
at farCall;  bl __AArch64AbsLongThunk_first
at back2;    mov x0, #2
at cold;     mov x0, #3
at mainRet;  ret
endfunc main

func first
at firstRet; ret
endfunc first

func __AArch64AbsLongThunk_first
	br x16
endfunc __AArch64AbsLongThunk_first

__entry_text_start:
func vectors
	nop
at vector; nop
at vectorEnd; eret
endfunc vectors
__entry_text_end:

.Lnop:
	nop
.Lcall:
	bl first

	.section .rodata
__start___jump_table:
	.long labelOff - ., cold - ., 0, 0
__stop___jump_table:

	.section .altinstructions, "a"
	.long altOn - ., .Lnop - .
	.byte 1, 0, 4, 4
	.long altOff - ., .Lcall - .
	.byte 2, 0, 4, 4

	.data
__start_mcount_loc:
	.quad .Lprefix
__stop_mcount_loc:
