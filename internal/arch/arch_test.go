package arch

import (
	"debug/elf"
	"encoding/hex"
	"testing"
)

func TestFor(t *testing.T) {
	for spec := range All() {
		if got, ok := For(spec.Machine); !ok || got != spec {
			t.Errorf("For(%v) = %v, %t, want the row of %s", spec.Machine, got, ok, spec.Name)
		}
	}
	if spec, ok := For(elf.EM_VAX); ok {
		t.Errorf("For(EM_VAX) = %s, want none", spec.Name)
	}
}

func TestBoundsFollowTheTable(t *testing.T) {
	longest := 0
	for spec := range All() {
		longest = max(longest, spec.MaxInstSize)
		if !IsKernel(spec.KernelStart) || IsKernel(spec.KernelStart-1) {
			t.Errorf("IsKernel is wrong for %s, whose kernel starts at %#x", spec.Name, spec.KernelStart)
		}
		if spec.Frame != CommonFrame() || spec.Frame.Size != 2*spec.PointerSize {
			t.Errorf("the frame record of %s is %+v, which lbr.AppendStack cannot walk", spec.Name, spec.Frame)
		}
	}
	if MaxInstSize != longest || Window <= longest {
		t.Errorf("MaxInstSize = %d and Window = %d, but the longest instruction is %d", MaxInstSize, Window, longest)
	}
}

func TestSetsFramePointer(t *testing.T) {
	for _, tt := range []struct {
		machine    elf.Machine
		code, text string
		want       bool
	}{
		{elf.EM_X86_64, "4889e5", "mov %rsp,%rbp", true},
		{elf.EM_X86_64, "488bec", "mov %rsp,%rbp", true},
		{elf.EM_X86_64, "4801e5", "add %rsp,%rbp", true},
		{elf.EM_X86_64, "4887e5", "xchg %rsp,%rbp", true},
		{elf.EM_X86_64, "480f44ec", "cmove %rsp,%rbp", true},
		{elf.EM_X86_64, "488d2c24", "lea (%rsp),%rbp", true},
		{elf.EM_X86_64, "488d6c2410", "lea 0x10(%rsp),%rbp", true},
		{elf.EM_X86_64, "488dac2400010000", "lea 0x100(%rsp),%rbp", true},
		{elf.EM_X86_64, "4889ec", "mov %rbp,%rsp", false},
		{elf.EM_X86_64, "4989e5", "mov %rsp,%r13", false},
		{elf.EM_X86_64, "89e5", "mov %esp,%ebp", false},
		{elf.EM_X86_64, "4839e5", "cmp %rsp,%rbp", false},
		{elf.EM_X86_64, "4829e5", "sub %rsp,%rbp", false},
		{elf.EM_X86_64, "480fafec", "imul %rsp,%rbp", false},
		{elf.EM_X86_64, "488b6c2410", "mov 0x10(%rsp),%rbp", false},
		{elf.EM_X86_64, "488d2c04", "lea (%rsp,%rax),%rbp", false},
		{elf.EM_X86_64, "498d2c24", "lea (%r12),%rbp", false},
		{elf.EM_X86_64, "488d2c", "a part of lea", false},
		{elf.EM_AARCH64, "fd030091", "mov x29, sp", true},
		{elf.EM_AARCH64, "fd430091", "add x29, sp, #16", true},
		{elf.EM_AARCH64, "fd2300d1", "sub x29, sp, #8", true},
		{elf.EM_AARCH64, "fd63218b", "add x29, sp, x1", true},
		{elf.EM_AARCH64, "fd03018b", "add x29, xzr, x1", false},
		{elf.EM_AARCH64, "bf030091", "mov sp, x29", false},
		{elf.EM_AARCH64, "fd030011", "mov w29, wsp", false},
		{elf.EM_AARCH64, "fd0340f9", "ldr x29, [sp]", false},
		{elf.EM_AARCH64, "fd0300", "a part of mov", false},
	} {
		spec, _ := For(tt.machine)
		code, _ := hex.DecodeString(tt.code)
		if got := spec.SetsFramePointer(code); got != tt.want {
			t.Errorf("SetsFramePointer(%s) = %t, want %t", tt.text, got, tt.want)
		}
	}
}

func TestRestoresFramePointer(t *testing.T) {
	for _, tt := range []struct {
		machine    elf.Machine
		code, text string
		want       bool
	}{
		{elf.EM_X86_64, "5d", "pop %rbp", true},
		{elf.EM_X86_64, "c9", "leave", true},
		{elf.EM_X86_64, "415d", "pop %r13", false},
		{elf.EM_X86_64, "55", "push %rbp", false},
		{elf.EM_AARCH64, "fd7bc1a8", "ldp x29, x30, [sp], #16", true},
		{elf.EM_AARCH64, "fd7b41a9", "ldp x29, x30, [sp, #16]", true},
		{elf.EM_AARCH64, "fd0340f9", "ldr x29, [sp]", true},
		{elf.EM_AARCH64, "fd835ff8", "ldur x29, [sp, #-8]", true},
		{elf.EM_AARCH64, "fd7bbfa9", "stp x29, x30, [sp, #-16]!", false},
		{elf.EM_AARCH64, "f35341a9", "ldp x19, x20, [sp, #16]", false},
		{elf.EM_AARCH64, "1d7840a9", "ldp x29, x30, [x0]", false},
		{elf.EM_AARCH64, "fd7b416d", "ldp d29, d30, [sp, #16]", false},
		{elf.EM_AARCH64, "fd7bc1", "a part of ldp", false},
	} {
		spec, _ := For(tt.machine)
		code, _ := hex.DecodeString(tt.code)
		if got := spec.RestoresFramePointer(code); got != tt.want {
			t.Errorf("RestoresFramePointer(%s) = %t, want %t", tt.text, got, tt.want)
		}
	}
}
