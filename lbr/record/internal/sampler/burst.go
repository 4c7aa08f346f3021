//go:build linux && (amd64 || arm64)

package sampler

import (
	"slices"
	"time"

	"github.com/pgokit/pgokit/internal/arch"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/samples"
	"github.com/pgokit/pgokit/lbr/record/internal/tasks"
)

// A burst is the branches that a thread takes from one tick on. It is made of
// looks ahead, with a system call between each and the next.
type burst struct {
	thread    *tasks.Thread
	isOpening bool
	// isShadow is whether it began in the kernel. See [pace.Shadow].
	isShadow bool
	weight   float64
	// cpuTime is what it stands for, or 0 for the opening.
	cpuTime time.Duration
	// length is in the units of [interp.Limits], and left is what no look has used.
	length, left int
	instructions int
	calls        int // the system calls that it has followed
	ending       interp.Ending

	// traces has more than one if a signal handler came between.
	traces []samples.Trace
	// isBroken is whether the next look does not go on from the last trace.
	isBroken bool
	// signalledAt is where the thread got a signal since the last look, or 0.
	signalledAt uint64

	// These are about the last look.
	lookedFrom  uint64
	lastTarget  uint64 // where its last range begins
	lastLook    lookSize
	call        uint64 // the system call at which it ended, if callIsKnown
	callIsKnown bool
}

// A lookSize is what a look has added to its burst.
type lookSize struct{ length, instructions, branches int }

// breakTrace notes that the thread will go on elsewhere than where the last look ended.
func (b *burst) breakTrace() { b.isBroken = true }

// needsTrace reports whether a look from pc begins a new trace.
func (b *burst) needsTrace(pc uint64) bool {
	return len(b.traces) == 0 || b.isBroken || b.entersHandler(pc)
}

func (b *burst) entersHandler(pc uint64) bool { return b.signalledAt != 0 && b.signalledAt != pc }

// add adds a look from pc. It uses callers only if that [burst.needsTrace].
func (b *burst) add(look *interp.Burst, pc uint64, callers []uint64) {
	if b.needsTrace(pc) {
		b.traces = append(b.traces, samples.Trace{Callers: callers})
	}
	trace := &b.traces[len(b.traces)-1]
	if b.entersHandler(pc) {
		trace.Branches = append(trace.Branches, interp.Branch{From: lbr.External, To: pc, Kind: arch.IndirectJump})
	}
	trace.Branches = append(trace.Branches, look.Branches...)
	b.isBroken = false
	b.signalledAt = 0
	b.lookedFrom = pc
	b.lastTarget = pc
	if n := len(look.Branches); n > 0 {
		b.lastTarget = look.Branches[n-1].To
	}
	b.lastLook = lookSize{length: b.left - look.Left(), instructions: look.Instructions, branches: len(look.Branches)}
	b.left = look.Left()
	b.instructions += look.Instructions
	b.ending = look.Ending
}

// dropLastLook takes back a look whose branches the thread has not taken.
func (b *burst) dropLastLook() {
	if b.lastLook.branches > 0 {
		trace := &b.traces[len(b.traces)-1]
		trace.Branches = trace.Branches[:len(trace.Branches)-b.lastLook.branches]
	}
	b.left += b.lastLook.length
	b.instructions -= b.lastLook.instructions
	b.lastLook = lookSize{}
}

// foresaw reports whether the last look ended at a system call that the thread has
// now begun, and that returns to pc.
func (b *burst) foresaw(call, pc uint64) bool {
	// No run of instructions without a taken branch is longer than this in practice.
	const maxRange = 1 << 16
	return pc-b.lastTarget < maxRange && (call == b.call || !b.callIsKnown)
}

// endedEarly reports whether the interpreter could not go on, though the thread does.
func (b *burst) endedEarly() bool {
	return b.ending.Reason != interp.Complete && b.ending.Reason != interp.SystemCall
}

// endedAtAPlace reports whether the burst ended early where any other would have, too.
func (b *burst) endedAtAPlace() bool { return b.endedEarly() && b.ending.Reason != interp.TooSlow }

const (
	// headShare is the part of a burst that ended early which is kept: one in so many branches.
	headShare = 4
	// minHead is the fewest branches that are kept, so that there are ranges between them.
	minHead = 6
	// maxStretch bounds the weight of a burst that ended almost at once.
	maxStretch = 128
)

// makeUpForEarlyEnd gives a burst that ended early the weight of a whole one, so
// that code near what ended it looks no colder than other code.
//
// All bursts that end at one place cover the code just before it, and few the code
// further back. Their first parts cover it evenly, so only those are kept.
// Bursts through a shadow all begin at its start, and are kept whole.
func (b *burst) makeUpForEarlyEnd() {
	stretch := float64(b.length) / float64(max(b.length-b.left, 1))
	if b.endedAtAPlace() && !b.isShadow && len(b.traces) == 1 {
		branches := b.traces[0].Branches
		if kept := max(len(branches)/headShare, minHead); kept < len(branches) {
			stretch *= float64(len(branches)) / float64(kept)
			b.traces[0].Branches = slices.Clip(branches[:kept])
		}
	}
	b.weight *= min(stretch, maxStretch)
}
