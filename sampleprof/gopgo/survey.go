package gopgo

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
)

// A survey is what all samples together tell about calls that a stack lacks.
type survey struct {
	p       *program
	weights map[*line]uint64
	callees map[*site][]*elfload.Func // that were seen with a frame under an indirect call
	direct  map[uint64][]uint64       // the direct calls in all functions that were seen, by target
	exact   bool                      // stacks show the callers of frameless code, so no frame pointers were walked
}

func newSurvey(p *program, counts *lbr.Counts) *survey {
	sv := &survey{p: p, weights: make(map[*line]uint64), callees: make(map[*site][]*elfload.Func), direct: make(map[uint64][]uint64)}
	seen := make(map[*elfload.Func]bool)
	visit := func(call, inner *site) {
		if inner.fn == nil {
			return
		}
		if !seen[inner.fn] {
			seen[inner.fn] = true
			for target, calls := range p.bodyOf(inner.fn).direct {
				sv.direct[target] = append(sv.direct[target], calls...)
			}
		}
		if call != nil && call.kind == elfload.IndirectCall && !slices.Contains(sv.callees[call], inner.fn) && !p.frameless(inner) {
			sv.callees[call] = append(sv.callees[call], inner.fn)
		}
	}
	var shown, skipped int
	for callers, leaf := range samplesOf(p, counts) {
		sv.weights[leaf.line] = sat.Add(sv.weights[leaf.line], leaf.weight)
		var top *site
		for _, call := range callers {
			visit(top, call)
			top = call
		}
		visit(top, leaf.site)
		switch {
		case top == nil || top.kind != elfload.Call || !p.frameless(leaf.site):
		case mayEnter(top, leaf.fn):
			shown++
		default:
			skipped++
		}
	}
	sv.exact = shown > skipped
	delete(sv.weights, nil)
	return sv
}

// directCallsOf returns the addresses at which sampled functions call fn.
func (sv *survey) directCallsOf(fn *elfload.Func) []uint64 {
	if fn == nil {
		return nil
	}
	return sv.direct[entryOf(fn)]
}

// skippedCalls returns the addresses of the calls that may stand between the
// top of a stack and its leaf, or none if the stack is whole or past mending.
func (sv *survey) skippedCalls(top, leaf *site) []uint64 {
	if leaf.fn == nil {
		return nil
	}
	lacksFrame := !sv.exact && sv.p.frameless(leaf)
	var between []*elfload.Func
	switch {
	case top.kind == elfload.IndirectCall && lacksFrame:
		between = sv.callees[top]
	case top.kind == elfload.Call && !mayEnter(top, leaf.fn):
		if fn := sv.p.funcAt(top.target); fn != nil {
			between = []*elfload.Func{fn}
		}
	}
	var direct, indirect []uint64
	for _, fn := range between {
		direct = append(direct, sv.p.bodyOf(fn).direct[entryOf(leaf.fn)]...)
		indirect = append(indirect, sv.p.bodyOf(fn).indirect...)
	}
	if len(direct) > 0 || !lacksFrame {
		return direct
	}
	return indirect
}

// share divides a weight among calls, by the weights of their lines or, if none
// was sampled, evenly. The shares add up to the weight, and none is 0.
func (sv *survey) share(calls []uint64, weight uint64) iter.Seq2[*site, uint64] {
	return func(yield func(*site, uint64) bool) {
		var total uint64
		for _, addr := range calls {
			total = sat.Add(total, sv.weights[sv.p.at(addr).line])
		}
		even := total == 0
		if even {
			total = uint64(len(calls))
		}
		for _, addr := range calls {
			call := sv.p.at(addr)
			part := min(sv.weights[call.line], total)
			if even {
				part = 1
			}
			if part == 0 {
				continue
			}
			hi, lo := bits.Mul64(weight, part)
			n, _ := bits.Div64(hi, lo, total)
			if weight, total = weight-n, total-part; n > 0 && !yield(call, n) {
				return
			}
		}
	}
}
