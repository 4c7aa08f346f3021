package arch

import (
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"golang.org/x/arch/arm64/arm64asm"
)

func TestARM64AgreesWithArm64asm(t *testing.T) {
	kinds := map[arm64asm.Op]Kind{
		arm64asm.B: Jump, arm64asm.BL: Call, arm64asm.BR: IndirectJump, arm64asm.BLR: IndirectCall,
		arm64asm.RET: Return, arm64asm.ERET: Return, arm64asm.DRPS: Return,
		arm64asm.CBZ: CondJump, arm64asm.CBNZ: CondJump, arm64asm.TBZ: CondJump, arm64asm.TBNZ: CondJump,
	}
	r := rand.New(rand.NewPCG(3, 4))
	for n := range 50_000 {
		w := r.Uint32()
		if n%10 == 0 {
			w = w&0x00e003e0 | 0xd61f0000 // to a register
		}
		code := binary.LittleEndian.AppendUint32(nil, w)
		i, err := arm64asm.Decode(code)
		if err != nil {
			continue
		}
		want := Inst{Size: 4, Kind: kinds[i.Op]}
		for _, arg := range i.Args {
			if _, ok := arg.(arm64asm.Cond); ok && i.Op == arm64asm.B {
				want.Kind = CondJump
			}
			if offset, ok := arg.(arm64asm.PCRel); ok && want.Kind.IsDirect() {
				want.Offset = int32(offset) - 4
			}
		}
		if got := decodeARM64(code); got != want {
			t.Fatalf("Decode(%08x) = %+v, want %+v: %v", w, got, want, i)
		}
	}
}
