#include "go_asm.h"
#include "textflag.h"

// An entry is an x87 instruction, a return, and a byte that makes its size 4.
#define ENTRY(first, second) BYTE $(first); BYTE $(second); BYTE $0xc3; BYTE $0xcc
#define ENTRIES4(a, b) ENTRY(a, b); ENTRY(a, b+1); ENTRY(a, b+2); ENTRY(a, b+3)
#define ENTRIES16(a, b) ENTRIES4(a, b); ENTRIES4(a, b+4); ENTRIES4(a, b+8); ENTRIES4(a, b+12)
#define ENTRIES64(a, b) ENTRIES16(a, b); ENTRIES16(a, b+16); ENTRIES16(a, b+32); ENTRIES16(a, b+48)
#define ENTRIES256(a) ENTRIES64(a, 0); ENTRIES64(a, 64); ENTRIES64(a, 128); ENTRIES64(a, 192)

// entries has an entry for each opcode from d800 to dfff.
TEXT entries<>(SB), NOSPLIT|NOFRAME, $0-0
	ENTRIES256(0xd8)
	ENTRIES256(0xd9)
	ENTRIES256(0xda)
	ENTRIES256(0xdb)
	ENTRIES256(0xdc)
	ENTRIES256(0xdd)
	ENTRIES256(0xde)
	ENTRIES256(0xdf)
	RET

// These are the forms that do not wait, so no exception is delivered.
#define FNSAVE_AT_DI BYTE $0xdd; BYTE $0x37
#define FNSTCW_AT_CX BYTE $0xd9; BYTE $0x39

#define STATUS_FLAGS 0x8d5

// func runX87(x *X87, index uint64, operands *Operands)
TEXT ·runX87(SB), NOSPLIT, $8-24
	MOVQ x+0(FP), DI
	MOVQ index+8(FP), AX
	MOVQ operands+16(FP), BX
	LEAQ entries<>(SB), DX
	LEAQ (DX)(AX*4), DX
	LEAQ Operands_Memory(BX), SI

	// C code in this program may have a control word of its own.
	LEAQ 0(SP), CX
	FNSTCW_AT_CX
	FRSTOR (DI)
	MOVQ   Operands_Flags(BX), AX
	ANDQ   $STATUS_FLAGS, AX
	PUSHQ  AX
	POPFQ

	CALL DX

	PUSHFQ
	POPQ  Operands_Flags(BX)
	MOVW  AX, Operands_AX(BX)
	FNSAVE_AT_DI // which also resets the unit
	FLDCW (CX)
	RET

#define IF_ESTIMATE(e, label) CMPB AX, $e; JEQ label

// func estimate(e Estimate, bits uint64) uint64
TEXT ·estimate(SB), NOSPLIT, $0-24
	MOVB e+0(FP), AX
	MOVQ bits+8(FP), X0
	IF_ESTIMATE(const_RCPSS, rcpss)
	IF_ESTIMATE(const_RSQRTSS, rsqrtss)
	IF_ESTIMATE(const_VRCP14SS, vrcp14ss)
	IF_ESTIMATE(const_VRSQRT14SS, vrsqrt14ss)
	IF_ESTIMATE(const_VRCP14SD, vrcp14sd)
	VRSQRT14SD X0, X0, X0
	JMP        done

rcpss:
	RCPSS X0, X0
	JMP   done

rsqrtss:
	RSQRTSS X0, X0
	JMP     done

vrcp14ss:
	VRCP14SS X0, X0, X0
	JMP      done

vrsqrt14ss:
	VRSQRT14SS X0, X0, X0
	JMP        done

vrcp14sd:
	VRCP14SD X0, X0, X0

done:
	MOVQ X0, ret+16(FP)
	RET
