# One of each kind of code that Linux patches in a module for x86-64, with its tables.
	.text
	.globl	toy_patched
	.type	toy_patched, @function
toy_patched:
	call	__fentry__
.Llabel:
	.byte	0x0f, 0x1f, 0x44, 0, 0
.Lretpoline:
	call	__x86_indirect_thunk_rax
.Lstatic_call:
	call	__SCT__cond_resched
.Lalternative:
	jmp	.Lreturn
.Lcall:
	call	kernel_copy
.Lnop:
	nop
.Lreturn:
	jmp	__x86_return_thunk
	.size	toy_patched, . - toy_patched

	.section .altinstr_replacement, "ax"
1:	xchg	%ax, %ax

	.section __mcount_loc, "a"
	.quad	toy_patched
	.section __jump_table, "aw"
	.long	.Llabel - ., .Lreturn - .
	.quad	some_key - .
	.section .retpoline_sites, "a"
	.long	.Lretpoline - .
	.section .static_call_sites, "aw"
	.long	.Lstatic_call - ., __SCK__cond_resched - .
	.section .return_sites, "a"
	.long	.Lreturn - .
	.section .altinstructions, "a"
	.long	.Lalternative - ., 1b - ., 0
	.byte	2, 2
	.section .note.GNU-stack, "", @progbits
