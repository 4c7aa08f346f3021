// Package tracetest compares bursts with traces of what an AArch64 thread really
// did, for the tests that get those from an emulator and from single steps.
package tracetest

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

const instSize = 4

// A Tally sums up the bursts of a program. The zero Tally has none.
type Tally struct {
	// Bursts counts them all, and Wrong those that left their trace.
	Bursts, Wrong int
	// Instructions and Branches count those that a trace has confirmed.
	Instructions, Branches int
	// Endings counts the bursts by how they ended.
	Endings map[interp.Ending]int
}

// Add counts a burst that began at start, and returns an error if it leaves the
// trace. That has the address of each instruction from start on, and may end
// before or after the burst does.
func (t *Tally) Add(start uint64, burst *interp.Burst, trace []uint64) error {
	if t.Endings == nil {
		t.Endings = make(map[interp.Ending]int)
	}
	t.Endings[burst.Ending]++
	t.Bursts++
	err := t.follow(start, burst, trace)
	if err != nil {
		t.Wrong++
	}
	return err
}

func (t *Tally) follow(start uint64, burst *interp.Burst, trace []uint64) error {
	if len(trace) > 0 && trace[0] != start {
		return fmt.Errorf("the burst begins at %#x, but the trace at %#x", start, trace[0])
	}
	branches := burst.Branches
	for i := range burst.Instructions {
		if i+1 >= len(trace) {
			return nil
		}
		next := trace[i] + instSize
		isTaken := len(branches) > 0 && branches[0].From == trace[i]
		if isTaken {
			next = branches[0].To
		}
		if next != trace[i+1] {
			return fmt.Errorf("the burst from %#x goes from %#x to %#x, but the thread to %#x",
				start, trace[i], next, trace[i+1])
		}
		t.Instructions++
		if isTaken {
			t.Branches++
			branches = branches[1:]
		}
	}
	if len(branches) > 0 {
		return fmt.Errorf("the burst from %#x has a branch from %#x, which is not on its path", start, branches[0].From)
	}
	return nil
}

var reasons = map[interp.Reason]string{
	interp.Complete:           "complete",
	interp.SystemCall:         "system call",
	interp.UnknownBranch:      "unknown branch",
	interp.UnknownAddress:     "unknown address",
	interp.UnknownInstruction: "unsupported",
	interp.Fault:              "fault",
	interp.CodeChanged:        "code changed",
	interp.TooSlow:            "too slow",
}

func describe(ending interp.Ending) string {
	return strings.TrimSpace(reasons[ending.Reason] + " " + ending.Instruction + " " + ending.SourceInstruction)
}

// String returns the counts, and then a line for each ending, the most frequent first.
func (t *Tally) String() string {
	lines := []string{fmt.Sprintf("%d bursts, %d instructions, %d branches, %d wrong bursts",
		t.Bursts, t.Instructions, t.Branches, t.Wrong)}
	mostFirst := func(a, b interp.Ending) int {
		return cmp.Or(t.Endings[b]-t.Endings[a], strings.Compare(describe(a), describe(b)))
	}
	for _, ending := range slices.SortedFunc(maps.Keys(t.Endings), mostFirst) {
		lines = append(lines, fmt.Sprintf("%6d %s", t.Endings[ending], describe(ending)))
	}
	return strings.Join(lines, "\n")
}
