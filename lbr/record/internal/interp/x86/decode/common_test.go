package decode

import (
	"math/rand/v2"
	"testing"

	"github.com/pgokit/pgokit/internal/arch"
)

func TestCommonInstructionsDecodeAsByX86asm(t *testing.T) {
	random := rand.NewChaCha8([32]byte{})
	code := make([]byte, arch.MaxInstSize)
	compared := 0
	failed := make(map[string]bool)
	for i := range 400_000 {
		_, _ = random.Read(code)
		opcodeAt := i & 1
		if opcodeAt == 1 {
			code[0] = 0x40 | code[0]&0xf
		}
		if i&6 == 0 {
			code[opcodeAt] = escape
		}
		code := code
		if i%5 == 0 {
			code = code[:i%11]
		}
		var got Inst
		// x86asm refuses the nop of 8 bytes, which processors run.
		if !got.decodeCommon(code) || got.Name == "nop" && code[0]&0xf8 == 0x40|rexW {
			continue
		}
		compared++
		want, ok := decodeAny(code)
		if (!ok || got != want) && !failed[got.Name] {
			failed[got.Name] = true
			t.Errorf("% x:\n got %+v\nwant %+v, %t", code, got, want, ok)
		}
	}
	if compared < 100_000 {
		t.Errorf("only %d instructions are common", compared)
	}
}

func BenchmarkDecode(b *testing.B) {
	code := []byte("\x48\x8b\x44\x24\x08") // mov rax, [rsp+8]
	for name, decode := range map[string]func([]byte) (Inst, bool){"common": Decode, "x86asm": decodeAny} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				decode(code)
			}
		})
	}
}
