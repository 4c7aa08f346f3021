// A program with each kind of branch, and with code that tracers patch.
#include "names.h"

	.text
	.globl main, exported
	.hidden main
func main
	push %rbp
at top;      mov $1, %eax
at callLeaf; call leaf
at back1;    test %eax, %eax
at skip;     je .Lskipped
	inc %eax
.Lskipped:
at skipped;  nop
at callPuts; call puts@PLT
at back2;    nop
at callOwn;  call exported@PLT
at back3;    nop
at callAny;  call *%rax
at back4;    nop
at again;    jmp top
endfunc main

func leaf
	nop
at spin;     mov $2, %ecx
at compare;  cmp %ecx, %eax
at spinEnd;  jne spin
at leafRet;  ret
endfunc leaf

func exported
	ret
endfunc exported

func recurse
	dec %edi
	jz recurseRet
at callSelf;   call recurse
at backSelf;   nop
at recurseRet; ret
endfunc recurse

// Two loops that cannot run straight through: one has a call, and one a jump.
func loops
at calling;    nop
at loopCall;   call leaf
at loopBack;   nop
at callingEnd; jne calling
at jumping;    nop
	jmp jumpingEnd
	nop
at jumpingEnd; jne jumping
	ret
endfunc loops

func abrupt
	xbegin fallback
at inside;   mov %eax, (%rdi)
	xend
at sysCall;  syscall
at fallback; ret
	.byte 0x0f, 0xb9, 0x3d
	.long 0x53053053
at restart;  ret
#ifdef SIGNALS
	call sigaction@PLT
#endif
endfunc abrupt

// sled lists an XRay sled of a kind.
.macro sled name, kind
	.pushsection xray_instr_map, "a"
	.quad \name - ., traced - .
	.byte \kind, 1, 2
	.zero 13
	.popsection
.endm

func traced
	jmp tracedBody
	.nops 9
at tracedBody; nop
at event;      jmp tracedExit
at eventCall;  call leaf
at tracedExit; ret
	.nops 10
endfunc traced
	sled traced, 0
	sled event, 4
	sled tracedExit, 1

func patchable
	endbr64
at nops; .fill 5, 1, 0x90
at patchableRet; ret
endfunc patchable
	.section __patchable_function_entries, "aw"
	.quad patchable
