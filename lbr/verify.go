package lbr

import (
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
)

// A verdict says whether an entry of a branch stack can have run.
type verdict uint8

const (
	possible   verdict = iota
	doubtful           // not as it was recorded, but it is counted
	impossible         // it is left out
)

// A reading is what the code says of an entry.
type reading struct {
	Branch           // the instructions that stand for its ends
	verdict          verdict
	isCall, isReturn bool
	isAbrupt         bool // something other than its source took control to its target
	falseSource      bool
}

// read holds an entry against the code.
func (c *Counter) read(b Branch) reading {
	r := reading{Branch: b}
	fits := false
	if c.verifier != nil {
		r.From, r.To, fits = c.verifier.FitBranch(b.From, b.To)
	}
	isInside := isInternal(c.code, r.From)
	if fits && isInside {
		r.isCall, r.isReturn = c.verifier.CallsOrReturns(b.From, b.To)
		return r
	}
	r.falseSource = b.From > External && !c.code.IsBranch(b.From)
	r.isCall = isInside && c.code.IsCall(r.From)
	r.isReturn = isInside && c.code.IsReturn(r.From)
	switch {
	case fits || c.verifier == nil:
	case c.verifier.MayInterrupt(b.From, b.To):
		// One that leaves the binary is undone when control comes back.
		r.isAbrupt = isInternal(c.code, r.To)
	case c.verifier.MayLackEntries(b.From, b.To):
		r.verdict = doubtful
	case c.opts.KeepImpossible:
		r.verdict = doubtful
		r.isAbrupt = true
	default:
		r.verdict = impossible
	}
	return r
}

// dropRepeat is for an entry from whose target the code cannot have run to the next
// newer entry. It reports whether that is because it is a copy of that one, and if so
// accounts for it. The entry is the last of branches, and e is its edge.
func (c *Counter) dropRepeat(branches []Branch, e *edge, weight uint64) bool {
	newer := branches[:len(branches)-1]
	b := branches[len(branches)-1]
	if c.verifier == nil || newer[len(newer)-1] != b {
		return false
	}
	switch c.judgeRepeat(b, e) {
	case possible:
		return false
	case doubtful:
		if e.verdict != doubtful { // Otherwise its edge tells of it.
			c.repeats.Doubtful = sat.Add(c.repeats.Doubtful, weight)
		}
		return false
	case impossible:
	}
	c.repeats.Repeated = sat.Add(c.repeats.Repeated, weight)
	c.repeats.addSource(b.From, e, weight)
	c.droppedRepeats = append(c.droppedRepeats, len(newer))

	// Only the newest entry is known to be stored twice. Further back, a repeat may
	// as well be a gap in the stack, behind which the callers can be others.
	isNewest := !slices.ContainsFunc(newer, func(other Branch) bool { return other != b })
	if !isNewest {
		c.stack.lose()
		if !e.fromOut && !e.toOut {
			c.repeats.BadRanges = sat.Add(c.repeats.BadRanges, weight)
		}
	}
	return true
}

// judgeRepeat judges an entry that follows itself with no range between.
func (c *Counter) judgeRepeat(b Branch, e *edge) verdict {
	v, added := c.repeatVerdicts.at(b.From, b.To)
	if !added {
		return *v
	}
	switch {
	case e.fromOut && entering(c.code, c.ends(e, b).To) == resumes:
		// A recording of user code may have the way back from each interrupt, but not
		// the way there. An instruction that faults on page after page makes a series.
		*v = possible
	case !e.fromOut && !e.toOut && c.verifier.MayLackEntries(b.From, b.To):
		*v = doubtful
	default:
		*v = impossible
	}
	return *v
}
