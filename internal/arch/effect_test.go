package arch

import (
	"encoding/binary"
	"encoding/hex"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// effectAddr is where the instructions of the tests are.
const effectAddr = 0x1234

func set(regs ...Reg) (s RegSet) {
	for _, r := range regs {
		s |= r.Set()
	}
	return s
}

func negative(n uint64) uint64 { return -n }

func TestEffectX86(t *testing.T) {
	for _, tt := range []struct {
		code, text string
		want       Effect
	}{
		{"488d15f0ffffff", "lea -16(%rip),%rdx", move(rdx, Operand{Offset: effectAddr + 7 - 16, IsAddress: true, Size: 8})},
		{"4b6344a500", "movslq 0(%r13,%r12,4),%rax", move(rax, Operand{Base: r13, Index: r12, Shift: 2, InMemory: true, Size: 4, Signed: true})},
		{"8b4424f8", "mov -8(%rsp),%eax", move(rax, Operand{Base: rsp, Offset: negative(8), InMemory: true, Size: 4})},
		{"400fb6c7", "movzbl %dil,%eax", move(rax, register(rdi, 1))},
		{"0fb6c7", "movzbl %bh,%eax", Effect{Writes: set(rax)}},
		{"4898", "cltq", move(rax, Operand{Index: rax, Size: 4, Signed: true})},
		{"41b800000080", "mov $0x80000000,%r8d", move(r8, Operand{Offset: 1 << 31})},
		{"4801d0", "add %rdx,%rax", withFlags(move(rax, Operand{Base: rax, Index: rdx, Size: 8}))},
		{"48c1e003", "shl $3,%rax", withFlags(move(rax, Operand{Index: rax, Shift: 3, Size: 8}))},
		{"48894df0", "mov %rcx,-16(%rbp)", Effect{Op: Store, Reg: rcx, Operand: Operand{Base: rbp, Offset: negative(16), InMemory: true, Size: 8}, KeepsFlags: true}},
		{"ff06", "incl (%rsi)", Effect{Op: Store, Operand: Operand{Base: rsi, InMemory: true, Size: 4}}},
		{"3c90", "cmp $0x90,%al", Effect{Op: Compare, Operand: register(rax, 1), Constant: 0x90}},
		{"833d1000000005", "cmpl $5,16(%rip)", Effect{Op: Compare, Operand: Operand{Offset: effectAddr + 7 + 16, IsAddress: true, InMemory: true, Size: 4}, Constant: 5}},
		{"83e905", "sub $5,%ecx", Effect{Op: Compare, Operand: register(rcx, 4), Constant: 5, Writes: set(rcx)}},
		{"83e707", "and $7,%edi", Effect{Op: Mask, Reg: rdi, Operand: register(rdi, 4), Constant: 7, Writes: set(rdi)}},
		{"3eff24c500104000", "notrack jmp *0x401000(,%rax,8)", Effect{Op: Branch, Operand: Operand{Offset: 0x401000, Index: rax, Shift: 3, InMemory: true, Size: 8}}},
		{"41ffd3", "call *%r11", Effect{Op: Branch, Operand: register(r11, 8)}},
		{"7700", "ja", Effect{Op: IfAbove, KeepsFlags: true}},
		{"0f8200000000", "jb", Effect{Op: IfBelow, KeepsFlags: true}},
		{"7f00", "jg", Effect{KeepsFlags: true}},
		{"0f0b", "ud2", Effect{Op: Trap}},
		{"670fb94002", "ud1 2(%eax),%eax", Effect{Op: Trap}},
		{"660f1f440000", "nopw 0(%rax,%rax)", Effect{Op: Nop, KeepsFlags: true}},
		{"4990", "xchg %rax,%r8", Effect{Writes: set(rax, r8)}},
		{"64488b042528000000", "mov %fs:40,%rax", Effect{Writes: set(rax), KeepsFlags: true}},
		{"415c", "pop %r12", Effect{Writes: set(r12, rsp), KeepsFlags: true}},
		{"f7f1", "div %ecx", Effect{Writes: set(rax, rdx)}},
		{"0f94c4", "sete %ah", Effect{Writes: set(rax), KeepsFlags: true}},
		{"0f28d9", "movaps %xmm1,%xmm3", Effect{KeepsFlags: true}},
		{"660f2ec1", "ucomisd %xmm1,%xmm0", Effect{}},
		{"660f7ec3", "movd %xmm0,%ebx", Effect{Writes: set(rbx), KeepsFlags: true}},
		{"f30f7ec3", "movq %xmm3,%xmm0", Effect{KeepsFlags: true}},
		{"c57dd7c0", "vpmovmskb %ymm0,%r8d", Effect{Writes: set(r8), KeepsFlags: true}},
		{"c4e2e3f6c1", "mulx %rcx,%rbx,%rax", Effect{Writes: set(rax, rbx)}},
		{"f0", "lock", Effect{}},
	} {
		code, _ := hex.DecodeString(tt.code)
		if diff := cmp.Diff(tt.want, effectX86(code, effectAddr)); diff != "" {
			t.Errorf("the effect of %s (-want +got):\n%s", tt.text, diff)
		}
	}
}

func TestEffectARM64(t *testing.T) {
	x := func(n Reg) Reg { return n + 1 }
	for _, tt := range []struct {
		word uint32
		text string
		want Effect
	}{
		{0xb0000009, "adrp x9, .+0x1000", move(x(9), Operand{Offset: 0x2000, IsAddress: true})},
		{0x10ffffea, "adr x10, .-4", move(x(10), Operand{Offset: effectAddr - 4, IsAddress: true})},
		{0x91004129, "add x9, x9, #16", move(x(9), Operand{Base: x(9), Offset: 16})},
		{0xd10043ff, "sub sp, sp, #16", move(arm64SP, Operand{Base: arm64SP, Offset: negative(16)})},
		{0x3868692b, "ldrb w11, [x9, x8]", move(x(11), Operand{Base: x(9), Index: x(8), InMemory: true, Size: 1})},
		{0xb8a8792b, "ldrsw x11, [x9, x8, lsl #2]", move(x(11), Operand{Base: x(9), Index: x(8), Shift: 2, InMemory: true, Size: 4, Signed: true})},
		{0xf9400611, "ldr x17, [x16, #8]", move(x(17), Operand{Base: x(16), Offset: 8, InMemory: true, Size: 8})},
		{0x8b0b094a, "add x10, x10, x11, lsl #2", move(x(10), Operand{Base: x(10), Index: x(11), Shift: 2, Size: 8})},
		{0x8b228822, "add x2, x1, w2, sxtb #2", move(x(2), Operand{Base: x(1), Index: x(2), Shift: 2, Size: 1, Signed: true})},
		{0x2a0003e8, "mov w8, w0", move(x(8), register(x(0), 4))},
		{0xd37df108, "lsl x8, x8, #3", move(x(8), Operand{Index: x(8), Shift: 3, Size: 8})},
		{0xf81f83a8, "stur x8, [x29, #-8]", Effect{Op: Store, Reg: x(8), Operand: Operand{Base: x(29), Offset: negative(8), InMemory: true, Size: 8}, KeepsFlags: true}},
		{0x7100583f, "cmp w1, #22", Effect{Op: Compare, Operand: register(x(1), 4), Constant: 22}},
		{0x12000c08, "and w8, w0, #15", Effect{Op: Mask, Reg: x(8), Operand: register(x(0), 4), Constant: 15, Writes: set(x(8)), KeepsFlags: true}},
		{0x531d7c08, "lsr w8, w0, #29", Effect{Op: Mask, Reg: x(8), Constant: 7, Writes: set(x(8)), KeepsFlags: true}},
		{0x54000048, "b.hi", Effect{Op: IfAbove, KeepsFlags: true}},
		{0xd61f0140, "br x10", Effect{Op: Branch, Operand: register(x(10), 8)}},
		{0xd4200020, "brk #1", Effect{Op: Trap}},
		{0xd43e0000, "brk #0xf000", Effect{KeepsFlags: true}},
		{0x00000000, "udf #0", Effect{Op: Trap}},
		{0xa8c17bfd, "ldp x29, x30, [sp], #16", Effect{Writes: set(x(29), x(30), arm64SP), KeepsFlags: true}},
		{0x38401408, "ldrb w8, [x0], #1", Effect{Writes: set(x(8), x(0)), KeepsFlags: true}},
		{0xfd400003, "ldr d3, [x0]", Effect{KeepsFlags: true}},
		{0x9e660003, "fmov x3, d0", Effect{Writes: set(x(3)), KeepsFlags: true}},
		{0x9e670003, "fmov d3, x0", Effect{KeepsFlags: true}},
		{0x7a410804, "ccmp w0, #1, #4, eq", Effect{}},
		{0xeb01001f, "cmp x0, x1", Effect{}},
	} {
		code := binary.LittleEndian.AppendUint32(nil, tt.word)
		if diff := cmp.Diff(tt.want, effectARM64(code, effectAddr)); diff != "" {
			t.Errorf("the effect of %s (-want +got):\n%s", tt.text, diff)
		}
	}
}

func TestEffectOfAnyBytes(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	for spec := range All() {
		for n := range 50_000 {
			code := make([]byte, n%(spec.MaxInstSize+1))
			_, _ = random.Read(code)
			e := spec.Effect(code, effectAddr)
			if i := spec.Decode(code); e.Op == Trap && len(code) > 0 && int(i.Size) == len(code) && !i.MayTrap {
				t.Errorf("%x is a trap on %s, but MayTrap is not set", code, spec.Name)
			}
			isResultWritten := e.Op != Move && e.Op != Mask || e.Reg == NoReg || e.Writes.Has(e.Reg)
			if max(e.Reg, e.Operand.Base, e.Operand.Index) > MaxReg || e.Writes>>(MaxReg+1) != 0 || !isResultWritten {
				t.Fatalf("the effect of %x on %s is %+v", code, spec.Name, e)
			}
		}
	}
}
