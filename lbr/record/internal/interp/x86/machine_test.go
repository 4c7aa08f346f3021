package x86

import (
	"encoding/hex"
	"runtime"
	"strings"
	"testing"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

func fromHex(t *testing.T, code string) []byte {
	t.Helper()
	bytes, err := hex.DecodeString(strings.ReplaceAll(code, " ", ""))
	if err != nil {
		t.Fatal(err)
	}
	return bytes
}

// worldWith has code in hexadecimal. rbx points to data that is all zero, and so is all else.
func worldWith(t *testing.T, code string) *world {
	t.Helper()
	w := new(world)
	copy(w.memory[:], fromHex(t, code))
	w.PC = codeAddress
	w.General[decode.RBX] = dataAddress
	w.General[decode.RSP] = dataAddress + dataSize
	return w
}

var shortBurst = interp.Limits{Length: 1000, Effort: 1 << 30}

// runIn runs a whole burst.
func (b *bench) runIn(w *world, thread Thread, limits interp.Limits) {
	b.burst.Reset(limits)
	b.memory.Reset(w, &b.burst)
	b.Run(&w.Registers, thread, &b.burst)
}

// runProgram runs code in hexadecimal on a new machine.
func runProgram(t *testing.T, processor Processor, thread Thread, code string) *bench {
	t.Helper()
	b := newBench(processor)
	b.runIn(worldWith(t, code), thread, shortBurst)
	return b
}

// initialState is a thread that has used no vector register.
func initialState() Thread {
	area := make([]byte, avx512Processor.StateSize())
	area[mxcsrOffset] = initialMXCSR & 0xff
	area[mxcsrOffset+1] = initialMXCSR >> 8
	return areaThread(area)
}

// The pieces of the programs.
const (
	readTime    = "0f31 "       // rdtsc
	jumpIfZero  = "85c0 7400 "  // test eax, eax; je to the next
	callSystem  = "0f05 "       // syscall
	toVector    = "660f6ec0 "   // movd xmm0, eax
	fromVector  = "660f7ec0 "   // movd eax, xmm0
	saveAll     = "b8e7000000 " // mov eax, 0xe7, for xsave
	saveArea    = "0fae23 "     // xsave [rbx]
	restoreArea = "0fae2b "     // xrstor [rbx]
	clearVector = "0f57c0 "     // xorps xmm0, xmm0
)

func TestEndings(t *testing.T) {
	atSystemCall := interp.Ending{Reason: interp.SystemCall, Instruction: "syscall"}
	atUnknownBranch := func(source string) interp.Ending {
		return interp.Ending{Reason: interp.UnknownBranch, Instruction: "je", SourceInstruction: source}
	}
	for _, tt := range []struct {
		name, code string
		want       interp.Ending
	}{
		{"an endless loop", "ebfe", interp.Ending{}},
		{"an unknown value that is not used", readTime + callSystem, atSystemCall},
		{"a branch on the time", readTime + jumpIfZero, atUnknownBranch("rdtsc")},
		{"the time through memory", readTime + "50 31c0 58" + jumpIfZero, atUnknownBranch("rdtsc")},
		{"the time through a vector", readTime + toVector + "31c0" + fromVector + jumpIfZero, atUnknownBranch("rdtsc")},
		{"a load from an unknown address", readTime + "8b00" + jumpIfZero, atUnknownBranch("rdtsc")},
		{"xor clears the time", readTime + "31c0" + jumpIfZero + callSystem, atSystemCall},
		{"xorps clears the time", readTime + toVector + clearVector + fromVector + jumpIfZero + callSystem, atSystemCall},
		{"the time's upper half is zero", readTime + "48c1e820" + jumpIfZero + callSystem, atSystemCall},
		{"a store to an unknown address", readTime + "8900", interp.Ending{Reason: interp.UnknownAddress, Instruction: "mov", SourceInstruction: "rdtsc"}},
		{"a return to an unknown address", readTime + "50 c3", interp.Ending{Reason: interp.UnknownBranch, Instruction: "ret", SourceInstruction: "rdtsc"}},
		{"a flag that div leaves undefined", "f7f3 7400", atUnknownBranch("")},
		{"a division by zero", "f7f1", interp.Ending{Reason: interp.Fault, Instruction: "div"}},
		{"a load from nowhere", "8b00", interp.Ending{Reason: interp.Fault, Instruction: "mov"}},
		{"a misaligned vector", "0f284301", interp.Ending{Reason: interp.Fault, Instruction: "movaps"}},
		{"a jump to nowhere", "ffe0", interp.Ending{Reason: interp.Fault}},
		{"a store to the code", "880500000000", interp.Ending{Reason: interp.CodeChanged, Instruction: "mov"}},
		{"there is no transaction", "0f01d6 7402 0f0b" + callSystem, atSystemCall},
		{"a bit of MXCSR that only some processors have", "c70300000200 0fae13", interp.Ending{Reason: interp.UnknownInstruction, Instruction: "ldmxcsr"}},
		{"MMX", "0f77", interp.Ending{Reason: interp.UnknownInstruction, Instruction: "emms"}},
		{"no instruction", "06", interp.Ending{Reason: interp.UnknownInstruction, Instruction: "060000000000"}},

		{"xsave and xrstor keep a vector", saveAll + saveArea + readTime + toVector + saveAll + "31d2" + restoreArea + fromVector + jumpIfZero + callSystem, atSystemCall},
		{"the area of xsave", saveAll + saveArea + "8b83a0000000" + jumpIfZero, atUnknownBranch("xsave")},
		{"an unknown store to the area", "0fae03" + readTime + "8983a0000000 0fae0b" + fromVector + jumpIfZero, atUnknownBranch("rdtsc")},
		{"a known store to the area", "0fae03 8983a4000000 0fae0b" + fromVector + jumpIfZero, atUnknownBranch("fxsave")},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if got := runProgram(t, avx512Processor, initialState(), tt.code).burst.Ending; got != tt.want {
				t.Errorf("%s ends with %+v, want %+v", tt.code, got, tt.want)
			}
		})
	}
}

func TestWhatOnlyTheHostKnows(t *testing.T) {
	const (
		sum      = "d9e8 d8c0 db1b 8b03 "  // fld1; fadd st0, st0; fistp [rbx]; mov eax, [rbx]
		estimate = "f30f53c0" + fromVector // rcpss xmm0, xmm0
	)
	if runtime.GOARCH != "amd64" {
		t.Skip("the host computes nothing")
	}
	for _, tt := range []struct {
		name, code string
		processor  Processor
		source     string
	}{
		{"x87 on another processor", sum, Processor{}, "fld1"},
		{"an estimate on another processor", estimate, Processor{}, "rcpss"},
		{"a sine on a hybrid", "d9fe db1b 8b03", Processor{IsHost: true, IsHybrid: true}, "fsin"},
		{"an estimate on a hybrid", estimate, Processor{IsHost: true, IsHybrid: true}, "rcpss"},
		{"x87 with unmasked exceptions", "d92b" + sum, Processor{IsHost: true}, "fld1"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			want := interp.Ending{Reason: interp.UnknownBranch, Instruction: "je", SourceInstruction: tt.source}
			tt.processor.Components = avx512Processor.Components
			if got := runProgram(t, tt.processor, initialState(), tt.code+jumpIfZero).burst.Ending; got != want {
				t.Errorf("%s ends with %+v, want %+v", tt.code, got, want)
			}
		})
	}
}

func TestVectorsThatCannotBeReadAreUnknown(t *testing.T) {
	got := runProgram(t, avx512Processor, noState{}, fromVector+jumpIfZero).burst.Ending
	if got.Reason != interp.UnknownBranch {
		t.Errorf("a branch on xmm0 ends with %+v", got)
	}
}

func TestSystemCall(t *testing.T) {
	for _, tt := range []struct {
		name, code string
		isKnown    bool
	}{
		{"only eax counts", "48b82700000001000000" + callSystem, true},
		{"an unknown number", readTime + callSystem, false},
		{"int 0x80 has other numbers", "b827000000 cd80", false},
		{"another ending", "b827000000 0f0b", false},
	} {
		t.Run(tt.name, func(t *testing.T) {
			number, isKnown := runProgram(t, Processor{}, noState{}, tt.code).SystemCall()
			if isKnown != tt.isKnown || isKnown && number != 0x27 {
				t.Errorf("SystemCall() = %#x, %t, want 0x27, %t", number, isKnown, tt.isKnown)
			}
		})
	}
}
