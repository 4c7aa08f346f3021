package x86

import (
	"testing"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

// In each of these tests one Machine runs several bursts, so a later one finds what
// an earlier one has left behind.

// TestBurstsRunTheCodeThatIsThereNow changes one byte on the second of two pages. That
// byte is the number of the system call before which the burst ends.
func TestBurstsRunTheCodeThatIsThereNow(t *testing.T) {
	const (
		nothing   = "90 "
		setNumber = "b0 " // mov al, which the number completes
	)
	for _, tt := range []struct {
		name string
		// The code begins with first, at the end of the first page, and goes on with second.
		first, second string
	}{
		{"at the start of the burst", "", setNumber},
		{"after another instruction", "", nothing + setNumber},
		{"after a jump", "eb01 cc", setNumber},
		{"after a conditional jump", "31c9 7401 cc", setNumber},
		{"after a call", "e801000000 cc", setNumber},
		{"after falling through", nothing, setNumber},
		{"after a jump that is not taken", "31c9 7501", setNumber},
		{"in an instruction on both pages", nothing + setNumber, ""},
		{"after a jump to an instruction on both pages", "eb01 cc" + setNumber, ""},
		{"after an instruction on both pages", nothing + "66", nothing + setNumber},
	} {
		t.Run(tt.name, func(t *testing.T) {
			b := newBench(Processor{})
			for _, number := range []byte{1, 2, 1} {
				code := append(fromHex(t, tt.first+tt.second), number)
				code = append(code, fromHex(t, callSystem)...)
				w := worldWith(t, "")
				w.PC = codeAddress + interp.PageSize - uint64(len(fromHex(t, tt.first)))
				copy(w.memory[w.PC-codeAddress:], code)
				b.runIn(w, noState{}, shortBurst)
				wantSystemCall(t, b, number)
			}
		})
	}
}

// The instruction that a jump reaches may end on the jump's page, and yet begin on another.
func TestBurstsSeeAChangeOnThePageBefore(t *testing.T) {
	const (
		moveToAL, moveToCL = 0xb0, 0xb1
		// The second page has the immediate of the move, a system call, and a jump to the move.
		secondPage = "07 " + callSystem + "ebfa"
		jumpOffset = 3
	)
	b := newBench(Processor{})
	for _, tt := range []struct{ opcode, number byte }{{moveToAL, 7}, {moveToCL, 0}, {moveToAL, 7}} {
		w := worldWith(t, "")
		w.memory[interp.PageSize-1] = tt.opcode
		copy(w.memory[interp.PageSize:], fromHex(t, secondPage))
		w.PC = codeAddress + interp.PageSize + jumpOffset
		b.runIn(w, noState{}, shortBurst)
		wantSystemCall(t, b, tt.number)
	}
}

// Bytes at the end of a page that are no instruction may become one with another next page.
func TestBurstsDecodeAgainWhatWasNoInstruction(t *testing.T) {
	b := newBench(Processor{})
	for _, tt := range []struct {
		code string // a nop and two bytes, of which the last is on the second page
		want interp.Reason
	}{
		{"90 0f04", interp.UnknownInstruction},
		{"90" + callSystem, interp.SystemCall},
	} {
		w := worldWith(t, "")
		w.PC = codeAddress + interp.PageSize - 2
		copy(w.memory[w.PC-codeAddress:], fromHex(t, tt.code))
		b.runIn(w, noState{}, shortBurst)
		if b.burst.Ending.Reason != tt.want {
			t.Errorf("%s ends with %+v, want the reason %v", tt.code, b.burst.Ending, tt.want)
		}
	}
}

func TestBurstsRestoreNoRegistersOfAnEarlierOne(t *testing.T) {
	b := newBench(avx512Processor)
	b.runIn(worldWith(t, saveAll+saveArea+callSystem), initialState(), shortBurst)
	if b.burst.Ending.Reason != interp.SystemCall {
		t.Fatalf("the burst that saves ends with %+v", b.burst.Ending)
	}

	// An area that xsave has written is wholly unknown. Stores of unknown bytes would
	// drop the saved registers, so the test makes this one unknown by other means.
	w := worldWith(t, saveAll+restoreArea+fromVector+jumpIfZero+callSystem)
	b.burst.Reset(shortBurst)
	b.memory.Reset(w, &b.burst)
	for offset := uint64(0); offset < interp.PageSize; offset += 8 {
		b.memory.Store(w.General[decode.RBX]+offset, 8, 0, false)
	}
	b.Run(&w.Registers, initialState(), &b.burst)
	want := interp.Ending{Reason: interp.UnknownBranch, Instruction: "je", SourceInstruction: "xrstor"}
	if b.burst.Ending != want {
		t.Errorf("the burst that restores an unknown area ends with %+v, want %+v", b.burst.Ending, want)
	}

	// In a real process the area has the registers of the thread.
	const number = 7
	w = worldWith(t, saveAll+restoreArea+fromVector+callSystem)
	w.data()[inUseOffset] = 1 << xmmComponent
	w.data()[xmmOffset] = number
	b.runIn(worldWith(t, saveAll+saveArea+callSystem), initialState(), shortBurst)
	b.runIn(w, initialState(), shortBurst)
	wantSystemCall(t, b, number)
}

func wantSystemCall(t *testing.T, b *bench, want byte) {
	t.Helper()
	got, isKnown := b.SystemCall()
	if !isKnown || got != uint64(want) {
		t.Errorf("the burst ends with %+v and the number %d, want the system call %d", b.burst.Ending, got, want)
	}
}
