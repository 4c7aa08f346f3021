package gccbuild

import "testing"

func TestIsPlainInstruction(t *testing.T) {
	for text, want := range map[string]bool{
		"lea (%rdi,%rdi,2),%eax": true,
		"movzbl (%rdi),%eax":     true,
		"mulsd %xmm1,%xmm0":      true,
		"retq":                   true,
		"ldr w0, [x1,#8]":        true,
		"b.ne 0x400":             true,
		"mov %rsi,-0x28(%rsp)":   false,
		"push %rbp":              false,
		"movbe (%rdi),%eax":      false,
		"andn %edi,%esi,%eax":    false,
		"ud2":                    false,
		".byte 0xc5,0xf8,0x77":   false,
		"sub sp, sp, #0x40":      false,
		"mov x0, x30":            false,
		"ldadd w0, w0, [x1]":     false,
		"":                       false,
	} {
		if got := isPlainInstruction(text); got != want {
			t.Errorf("isPlainInstruction(%q) = %t, want %t", text, got, want)
		}
	}
}
