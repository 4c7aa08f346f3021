package stats

import (
	"strconv"
	"testing"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

func TestFiguresAreBoundedAndLoseNoBurst(t *testing.T) {
	var s Stats
	const bursts = 4 * maxEndings
	for i := range bursts {
		s.AddBurst(1, interp.Ending{Reason: interp.UnknownInstruction, Instruction: strconv.Itoa(i)})
		s.Note(strconv.Itoa(i / 2))
	}
	f := s.Figures()
	var counted uint64
	for _, n := range f.Endings {
		counted += n
	}
	if len(f.Endings) != maxEndings+1 || counted != bursts {
		t.Errorf("%d endings count %d bursts, want %d and %d", len(f.Endings), counted, maxEndings+1, bursts)
	}
	if len(f.Notes) != maxNotes || f.Notes[1] != "1" {
		t.Errorf("the notes are %q", f.Notes)
	}
}

func TestFiguresAreACopy(t *testing.T) {
	var s Stats
	s.AddBurst(1, interp.Ending{})
	f := s.Figures()
	s.AddBurst(1, interp.Ending{})
	if n := f.Endings[interp.Ending{}]; n != 1 {
		t.Errorf("the copy counts %d bursts, want 1", n)
	}
}
