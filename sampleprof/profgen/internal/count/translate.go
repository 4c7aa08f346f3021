package count

import (
	"slices"

	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/match"
)

// A span is some runtime addresses. It cannot be empty, as that would cost a second
// comparison for each address.
type span struct{ first, length uint64 } // length is one less than their number

func (s span) holds(addr uint64) bool { return addr-s.first <= s.length }

// noSpan holds a single address, which no machine can map.
var noSpan = span{first: 1 << 63}

// A translator translates the addresses of one sample. Nearly all are in the same
// window as the last one of the candidate's, or as the last one that was not.
type translator struct {
	worker       *worker
	own, foreign span
	delta        uint64 // from own to the binary's addresses
}

// translate translates s for the current candidate, and notes all that it touches.
func (w *worker) translate(s *perf.Sample) {
	t := translator{worker: w, own: noSpan, foreign: noSpan, delta: lbr.External - noSpan.first}
	out := &w.translated
	out.branches = slices.Grow(out.branches[:0], len(s.Branches))[:len(s.Branches)]
	t.branches(out.branches, s.Branches)
	out.ip = t.address(s.IP)
	stack := out.stack[:0]
	if len(s.Stack) == 0 {
		stack = append(stack, out.ip)
	}
	for _, frame := range s.Stack {
		stack = append(stack, t.address(frame))
	}
	out.stack = stack
}

func (t *translator) branches(dst, branches []lbr.Branch) {
	for len(branches) > 0 {
		n := t.knownBranches(dst, branches)
		if n == len(branches) {
			return
		}
		dst[n].From = t.address(branches[n].From)
		dst[n].To = t.address(branches[n].To)
		dst = dst[n+1:]
		branches = branches[n+1:]
	}
}

// knownBranches translates the first branches for as long as both of their ends are in
// one of the two windows, and returns their number. It calls nothing, and so is fast.
func (t *translator) knownBranches(dst, branches []lbr.Branch) int {
	own, foreign, delta := t.own, t.foreign, t.delta
	dst = dst[:len(branches)]
	for i, b := range branches {
		switch {
		case own.holds(b.From) && own.holds(b.To):
			dst[i] = lbr.Branch{From: b.From + delta, To: b.To + delta}
		case foreign.holds(b.From) && foreign.holds(b.To):
			dst[i] = lbr.Branch{From: lbr.External, To: lbr.External}
		default:
			return i
		}
	}
	return len(branches)
}

func (t *translator) address(addr uint64) uint64 {
	if addr-t.own.first <= t.own.length { // The method holds would keep this from being inlined.
		return addr + t.delta
	}
	return t.otherAddress(addr)
}

// otherAddress translates an address outside the candidate's last window.
func (t *translator) otherAddress(addr uint64) uint64 {
	if t.foreign.holds(addr) {
		return lbr.External
	}
	w := t.worker
	window := w.cache.Find(addr)
	var own *match.Window
	for found := window; found != nil && found.Candidate != nil; found = found.Rival {
		if !slices.ContainsFunc(w.touched, found.Candidate.SharesSamples) {
			w.touched = append(w.touched, found.Candidate)
		}
		if w.isCurrent(found.Candidate) {
			own = found
		}
	}
	if own == nil {
		t.foreign = span{window.First, window.Span}
		return lbr.External
	}
	t.own = span{own.First, own.Span}
	t.delta = own.Delta
	return addr + own.Delta
}
