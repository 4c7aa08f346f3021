package arm64

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

// Instructions for short programs, in which x1 and sp point to the window.
const (
	addToX0      = 0x91000400 // add x0, x0, #1
	loadX0       = 0xf9400020 // ldr x0, [x1]
	loadX0FromX0 = 0xf9400000 // ldr x0, [x0]
	storeX0      = 0xf9000020 // str x0, [x1]
	storeToX0    = 0xf9000001 // str x1, [x0]
	storeNearby  = 0xf900203f // str xzr, [x1, #64]
	readCounter  = 0xd53be040 // mrs x0, cntvct_el0
	skipIfX0Zero = 0xb4000040 // cbz x0, .+8

	loadX0Exclusive  = 0xc85f7c20 // ldxr x0, [x1]
	storeX0Exclusive = 0xc8027c20 // stxr w2, x0, [x1]
	skipIfStored     = 0x34000042 // cbz w2, .+8

	signLR         = 0xd503233f // paciasp
	authenticateLR = 0xd50323bf // autiasp
	pushFrame      = 0xa9bf7bfd // stp x29, x30, [sp, #-16]!
	popFrame       = 0xa8c17bfd // ldp x29, x30, [sp], #16
	returnToLR     = 0xd65f03c0 // ret
)

// returnAddr is in lr when a short program starts. Like all after the program, it holds udf.
const returnAddr = codeAddr + 0x100

func shortProgram(code ...word) *snapshot {
	s := &snapshot{pc: codeAddr}
	copy(s.code[:], code)
	s.x[1] = windowAddr
	s.x[sp] = windowAddr + windowSize/2
	s.x[lr] = returnAddr
	return s
}

// atEnd is the ending of a short program that nothing has stopped.
var atEnd = interp.Ending{Reason: interp.Fault, Instruction: "udf"}

func unknownBranch(instruction, source string) interp.Ending {
	return interp.Ending{Reason: interp.UnknownBranch, Instruction: instruction, SourceInstruction: source}
}

var shortPrograms = []struct {
	name         string
	code         []word
	instructions int
	ending       interp.Ending
}{
	{"an unknown value that nothing needs", []word{readCounter, addToX0, storeX0}, 3, atEnd},
	{"a branch on an unknown value", []word{readCounter, addToX0, skipIfX0Zero}, 2, unknownBranch("cbz", "mrs cntvct_el0")},
	{"an unknown value through memory", []word{readCounter, storeX0, loadX0, skipIfX0Zero}, 3, unknownBranch("cbz", "mrs cntvct_el0")},
	{"an unknown value that is replaced", []word{readCounter, loadX0, skipIfX0Zero}, 3, atEnd},
	{"an unknown value that cancels", []word{readCounter, 0xca000000 /* eor x0, x0, x0 */, skipIfX0Zero}, 3, atEnd},
	{"a load from an unknown address", []word{readCounter, loadX0FromX0, skipIfX0Zero}, 2, unknownBranch("cbz", "mrs cntvct_el0")},
	{"a store to an unknown address", []word{readCounter, storeToX0}, 1, interp.Ending{Reason: interp.UnknownAddress, Instruction: "str", SourceInstruction: "mrs cntvct_el0"}},
	{"a load from nowhere", []word{loadX0FromX0}, 0, interp.Ending{Reason: interp.Fault, Instruction: "ldr"}},
	{"a jump to nowhere", []word{0xd61f0000 /* br x0 */}, 1, interp.Ending{Reason: interp.Fault}},
	{"a jump into an instruction", []word{addToX0, 0xd61f0000 /* br x0 */}, 1, interp.Ending{Reason: interp.Fault, Instruction: "br"}},
	{"a store to the code", []word{0x10000000 /* adr x0, . */, storeToX0}, 1, interp.Ending{Reason: interp.CodeChanged, Instruction: "str"}},
	{"a word without a row", []word{addToX0, 0xffffffff}, 1, interp.Ending{Reason: interp.UnknownInstruction, Instruction: "ffffffff"}},

	{"an exclusive update succeeds", []word{loadX0Exclusive, addToX0, storeX0Exclusive, skipIfStored}, 4, atEnd},
	{"so does one of a pair", []word{0xc87f0c20 /* ldxp x0, x3, [x1] */, 0xc8227821 /* stxp w2, x1, x30, [x1] */, skipIfStored}, 3, atEnd},
	{"a second store-exclusive fails", []word{loadX0Exclusive, storeX0Exclusive, addToX0, storeX0Exclusive, skipIfStored}, 5, atEnd},
	{"so does one after clrex", []word{loadX0Exclusive, 0xd5033f5f, addToX0, storeX0Exclusive, skipIfStored}, 5, atEnd},
	{"one after a store is open", []word{loadX0Exclusive, storeNearby, storeX0Exclusive, skipIfStored}, 3, unknownBranch("cbz", "stxr")},
	{"and so is what it wrote", []word{loadX0Exclusive, storeNearby, storeX0Exclusive, loadX0, skipIfX0Zero}, 4, unknownBranch("cbz", "stxr")},
	{"one of another size is open", []word{0x885f7c20 /* ldxr w0, [x1] */, storeX0Exclusive, skipIfStored}, 2, unknownBranch("cbz", "stxr")},

	{"a signed return address through the stack", []word{signLR, pushFrame, popFrame, authenticateLR, returnToLR}, 5, atEnd},
	{"a return that authenticates", []word{signLR, pushFrame, popFrame, 0xd65f0bff /* retaa */}, 4, atEnd},
	{"a signed pointer that is moved", []word{signLR, 0xaa1e03e0 /* mov x0, x30 */, 0xdac143e0 /* xpaci x0 */, skipIfX0Zero}, 4, atEnd},
	{"a signature is unknown", []word{signLR, 0xd370ffc0 /* lsr x0, x30, #48 */, skipIfX0Zero}, 2, unknownBranch("cbz", "paciasp")},
	{"a signed pointer under an unknown value", []word{signLR, pushFrame, readCounter, 0x39002be0 /* strb w0, [sp, #10] */, popFrame, authenticateLR, returnToLR}, 6, unknownBranch("ret", "mrs cntvct_el0")},
	{"a signed pointer under a known value", []word{signLR, pushFrame, 0x39002be0 /* strb w0, [sp, #10] */, popFrame, authenticateLR, returnToLR}, 5, unknownBranch("ret", "paciasp")},

	{"arithmetic in another rounding mode", []word{0xd2a00800 /* mov x0, #1<<22 */, 0xd51b4400 /* msr fpcr, x0 */, 0x1e602800 /* fadd d0, d0, d0 */, 0x9e660000 /* fmov x0, d0 */, skipIfX0Zero}, 4, unknownBranch("cbz", "fadd")},
}

func TestEndings(t *testing.T) {
	box := newSandbox(typicalMachine)
	for _, tt := range shortPrograms {
		t.Run(tt.name, func(t *testing.T) {
			got := box.run(shortProgram(tt.code...), nil, 1000).burst
			if got.Instructions != tt.instructions || got.Ending != tt.ending {
				t.Errorf("the burst ends after %d with %+v, want after %d with %+v", got.Instructions, got.Ending, tt.instructions, tt.ending)
			}
		})
	}
}

func TestShortProgramsAgreeWithQEMU(t *testing.T) {
	// The second has no pointer authentication, but skips its hints.
	for _, model := range []string{newestModel, "cortex-a72"} {
		reference := startReference(t, model)
		box := newSandbox(reference.machine)
		for _, tt := range shortPrograms {
			before := shortProgram(tt.code...)
			want := reference.run(before)
			lacksInstruction := want.signal == illegalInstruction && want.pc < codeAddr+uint64(len(tt.code))*instSize
			if tt.ending != atEnd || lacksInstruction && model != newestModel {
				continue
			}
			if mistakes := box.run(before, nil, 1000).mistakes(want); mistakes != "" {
				t.Errorf("%s on %s: %s", tt.name, model, mistakes)
			}
		}
	}
}

func TestBranches(t *testing.T) {
	program := shortProgram(
		0x94000005, // bl .+20
		0x10000060, // adr x0, .+12
		0xb4000060, // cbz x0, .+12
		0xd63f0000, // blr x0
		0x14000003, // b .+12
		0xb4000020, // cbz x0, .+4
		returnToLR,
		0xd61f03c0, // br x30
	)
	branch := func(from, to uint64, kind arch.Kind) interp.Branch {
		at := func(i uint64) uint64 { return codeAddr + i*instSize }
		return interp.Branch{From: at(from), To: at(to), Next: at(from + 1), Kind: kind}
	}
	want := []interp.Branch{
		branch(0, 5, arch.Call), branch(5, 6, arch.CondJump), branch(6, 1, arch.Return),
		branch(3, 4, arch.IndirectCall), branch(4, 7, arch.Jump), branch(7, 4, arch.IndirectJump),
	}
	got := newSandbox(typicalMachine).run(program, nil, 8).burst
	if diff := cmp.Diff(want, got.Branches); diff != "" {
		t.Errorf("branches (-want +got):\n%s", diff)
	}
}

func TestSystemCall(t *testing.T) {
	const svc = 0xd4000001
	box := newSandbox(typicalMachine)
	for _, tt := range []struct {
		name   string
		code   []word
		number uint64
		known  bool
	}{
		{"known number", []word{0xd28007e8 /* mov x8, #63 */, svc}, 63, true},
		{"no call", []word{0xd28007e8 /* mov x8, #63 */}, 0, false},
		{"upper half", []word{0x92800008 /* mov x8, #-1 */, svc}, 1<<32 - 1, true},
		{"unknown number", []word{0xd53be048 /* mrs x8, cntvct_el0 */, svc}, 0, false},
	} {
		box.run(shortProgram(tt.code...), nil, 1000)
		number, known := box.cpu.SystemCall()
		if number != tt.number || known != tt.known {
			t.Errorf("%s: SystemCall() = %d, %t, want %d, %t", tt.name, number, known, tt.number, tt.known)
		}
	}
}

// A silentThread gives nothing, and notes what it is asked for.
type silentThread struct{ asked []string }

func (s *silentThread) ask(what string) bool {
	s.asked = append(s.asked, what)
	return false
}

func (s *silentThread) ReadVectors(*Vectors) bool { return s.ask("vectors") }

func (s *silentThread) ThreadPointer() (uint64, bool) { return 0, s.ask("pointer") }

func (s *silentThread) SignatureMask() (uint64, bool) { return 0, s.ask("mask") }

func (s *silentThread) VectorLength() (uint64, bool) { return 0, s.ask("length") }

func TestThreadIsAskedOnceAndMayNotKnow(t *testing.T) {
	for what, read := range map[string]word{
		"vectors": 0x9e660000, // fmov x0, d0
		"pointer": 0xd53bd040, // mrs x0, tpidr_el0
		"mask":    0xdac143e0, // xpaci x0
	} {
		box := newSandbox(typicalMachine)
		box.before = shortProgram(read, read, skipIfX0Zero)
		var thread silentThread
		var burst interp.Burst
		burst.Reset(interp.Limits{Length: 1000, Effort: 1000})
		box.memory.Reset(box, &burst)
		box.cpu.Run(&Registers{PC: codeAddr}, &thread, &burst)
		if burst.Ending.Reason != interp.UnknownBranch || !slices.Equal(thread.asked, []string{what}) {
			t.Errorf("without its %s, the thread is asked for %q and the burst ends with %+v", what, thread.asked, burst.Ending)
		}
	}
}

func TestSignedPointersDoNotOutliveTheirBurst(t *testing.T) {
	box := newSandbox(typicalMachine)
	box.run(shortProgram(signLR, pushFrame), nil, 1000)
	next := shortProgram(popFrame, authenticateLR, returnToLR)
	next.x[sp] -= 16
	var hidden snapshot
	for i := range hidden.window {
		hidden.window[i] = 0xff
	}
	if got := box.run(next, &hidden, 1000).burst.Ending; got.Reason != interp.UnknownBranch {
		t.Errorf("a return to an unknown address ends with %+v", got)
	}
}
