package fit

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/pgokit/pgokit/elfload"
)

func TestLoopDepths(t *testing.T) {
	plain := elfload.Inst{}
	ret := elfload.Inst{Kind: elfload.Return}
	table := elfload.Inst{Kind: elfload.IndirectJump}
	jump := func(to uint64) elfload.Inst { return elfload.Inst{Kind: elfload.Jump, Target: to} }
	branch := func(to uint64) elfload.Inst { return elfload.Inst{Kind: elfload.CondJump, Target: to} }
	for _, tt := range []struct {
		name  string
		insts []elfload.Inst // at the addresses 0, 1, 2 and so on
		want  []int32
	}{
		{"no code", nil, nil},
		{"a loop", []elfload.Inst{plain, plain, branch(1), ret}, []int32{0, 1, 1, 0}},
		{"a loop from the entry", []elfload.Inst{plain, branch(0), ret}, []int32{1, 1, 0}},
		{"nested loops", []elfload.Inst{plain, plain, branch(2), branch(1), ret}, []int32{0, 1, 2, 1, 0}},
		{"a cold block jumps back", []elfload.Inst{branch(3), plain, ret, plain, jump(1)}, []int32{0, 0, 0, 0, 0}},
		{"a cold block of a loop", []elfload.Inst{plain, branch(4), branch(1), ret, jump(2)}, []int32{0, 1, 1, 0, 1}},
		{"a switch in a loop", []elfload.Inst{plain, table, jump(1), jump(1), ret}, []int32{0, 1, 1, 1, 0}},
		{"a tail call", []elfload.Inst{plain, jump(99)}, []int32{0, 0}},
	} {
		for i := range tt.insts {
			tt.insts[i].Addr = uint64(i)
			tt.insts[i].Size = 1
		}
		if diff := cmp.Diff(tt.want, loopDepths(tt.insts)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", tt.name, diff)
		}
	}
}

func TestKnownVariant(t *testing.T) {
	for _, tt := range []struct {
		name, known string
		want        bool
	}{
		{"_ZN3BigC1Ei", "_ZN3BigC4Ei", true},
		{"_ZN3BigD4Ev", "_ZN3BigD2Ev", true},
		{"_ZN3BigC4IiEET_", "_ZN3BigC1IiEET_", true},
		{"_ZN3BigC1Ei", "_ZN3BigC2El", false},
		{"_ZN3BigD0Ev", "_ZN3BigD2Ev", false}, // D0 also frees the object.
		{"_ZN3Big6readD1Ev", "_ZN3Big6readD2Ev", false},
		{"readD1E", "readD2E", false},
	} {
		id, ok := knownVariant(tt.name, map[guid]bool{guidOf(tt.known): true})
		if ok != tt.want || ok && id != guidOf(tt.known) {
			t.Errorf("knownVariant(%q) with %q = %d, %v, want %v", tt.name, tt.known, id, ok, tt.want)
		}
	}
}

// A copy that is out of line may have code only in its prologue, and an inlined one none there.
func TestNoLineMovesOntoTheFirst(t *testing.T) {
	old := outline{1: {ran: true}, 2: {ran: true}}
	if moved := movedLines(old, &code{places: outline{0: {}, 1: {}}}); len(moved) > 0 {
		t.Errorf("the moves are %v", moved)
	}
}
