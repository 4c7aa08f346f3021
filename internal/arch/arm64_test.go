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
		want := Inst{Size: 4, Kind: kinds[i.Op], MayTrap: i.Op == arm64asm.BRK}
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

// These branches are newer than arm64asm.
func TestARM64NewBranches(t *testing.T) {
	for _, tt := range []struct {
		text string
		word uint32
		want Inst
	}{
		{"cbgt w0, w1, .-4", 0x74013fe0, Inst{Size: 4, Kind: CondJump, Offset: -8}},
		{"bc.eq .+8", 0x54000050, Inst{Size: 4, Kind: CondJump, Offset: 4}},
		{"blraa x1, x2", 0xd73f0822, Inst{Size: 4, Kind: IndirectCall}},
		{"retaa", 0xd65f0bff, Inst{Size: 4, Kind: Return}},
	} {
		if got := decodeARM64(binary.LittleEndian.AppendUint32(nil, tt.word)); got != tt.want {
			t.Errorf("Decode(%s) = %+v, want %+v", tt.text, got, tt.want)
		}
	}
}
