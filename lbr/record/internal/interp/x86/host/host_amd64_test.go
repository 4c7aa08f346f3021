package host

import (
	"math"
	"testing"

	"golang.org/x/arch/x86/x86asm"
)

func initialX87() X87 { return X87{Control: 0x37f, Tags: 0xffff} }

// An opcode that is wrongly taken for valid would end this program.
func TestRunTakesTheOpcodesThatX86asmKnows(t *testing.T) {
	for i := range 1 << 16 {
		opcode := Opcode{byte(i >> 8), byte(i)}
		want := false
		if opcode[0]&0xf8 == firstEscape {
			_, err := x86asm.Decode(append(opcode[:], make([]byte, 8)...), 64)
			want = err == nil
		}
		unit := initialX87()
		if got := unit.Run(opcode, new(Operands)); got != want {
			t.Errorf("Run(%x) = %t, want %t", opcode, got, want)
		}
	}
}

func TestRunNeverTraps(t *testing.T) {
	const invalidOperation, pending = 1, 0x80
	squareRoot := Opcode{0xd9, 0xfa}
	loadControl := Opcode{0xd9, 0x28}

	unit := initialX87()
	if !unit.Run(squareRoot, new(Operands)) || unit.Status&invalidOperation == 0 {
		t.Fatalf("the root of an empty register gives the status %#x", unit.Status)
	}
	// A control word of zero unmasks the exception that has happened.
	if !unit.Run(loadControl, new(Operands)) || unit.Status&pending == 0 {
		t.Fatalf("unmasking it gives the status %#x", unit.Status)
	}
	for name, unit := range map[string]X87{
		"unmasked": {Control: 0x37e, Tags: 0xffff},
		"pending":  {Control: 0x37f, Status: unit.Status},
	} {
		if unit.Run(squareRoot, new(Operands)) {
			t.Errorf("Run = true with an exception that is %s", name)
		}
	}
}

func TestEstimatesAreNearTheirFunctions(t *testing.T) {
	for e, want := range []float64{0.04, 0.2, 0.04, 0.2, 0.04, 0.2}[:estimates] {
		single, ok := Estimate(e).Of(uint64(math.Float32bits(25)))
		got := float64(math.Float32frombits(uint32(single)))
		if Estimate(e) >= VRCP14SD {
			double, _ := Estimate(e).Of(math.Float64bits(25))
			got = math.Float64frombits(double)
		}
		if !ok || !(math.Abs(got/want-1) < 1.0/2048) {
			t.Errorf("Estimate(%d).Of(25) = %v, %t, want about %v", e, got, ok, want)
		}
	}
	if _, ok := estimates.Of(0); ok {
		t.Errorf("Estimate(%d).Of is ok", estimates)
	}
}

func BenchmarkX87(b *testing.B) {
	unit := initialX87()
	var operands Operands
	unit.Run(Opcode{0xd9, 0xe8}, &operands) // fld1
	for b.Loop() {
		unit.Run(Opcode{0xd8, 0xc8}, &operands) // fmul st0, st0
	}
}
