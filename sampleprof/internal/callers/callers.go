// Package callers finds the calls that sampled call stacks lack.
//
// A walk of frame pointers skips the caller of code that has no frame: a leaf
// function, a prologue, a return. That is where small, hot functions spend most
// of their time, so the calls that matter most to a compiler are the ones that
// go missing. The code and the other samples mostly tell which they were.
package callers

import (
	"context"
	"iter"
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/firsterr"
)

// A Survey is what all samples of a binary tell about its calls. It is not safe
// for concurrent use, and the zero value is not usable.
type Survey struct {
	firsterr.Keeper // of the Code and the context

	code    Code
	weights map[uint64]uint64 // by sampled address
	sites   map[uint64]site
	bodies  map[*elfload.Func]*body
	setUps  map[*elfload.Func]uint64

	callees map[uint64][]*elfload.Func // that were seen with a frame under each indirect call
	seen    []*elfload.Func            // all that were on a stack
	direct  map[uint64][]call          // the calls in those, by target; made on demand
	exact   bool                       // frameless code has its caller, so no frame pointers were walked
}

// NewSurvey looks at counts of sampled addresses.
func NewSurvey(ctx context.Context, counts *lbr.Counts, code Code) *Survey {
	sv := &Survey{
		Keeper: firsterr.Keeper{Ctx: ctx},
		code:   code, weights: make(map[uint64]uint64), sites: make(map[uint64]site), bodies: make(map[*elfload.Func]*body),
		setUps: make(map[*elfload.Func]uint64), callees: make(map[uint64][]*elfload.Func),
	}
	seen := make(map[*elfload.Func]bool)
	visit := func(outer site, addr uint64) site {
		inner := sv.at(addr)
		if inner.fn != nil && !seen[inner.fn] {
			seen[inner.fn], sv.seen = true, append(sv.seen, inner.fn)
		}
		if outer.Kind == elfload.IndirectCall && inner.fn != nil && !slices.Contains(sv.callees[outer.Addr], inner.fn) && !sv.frameless(inner) {
			sv.callees[outer.Addr] = append(sv.callees[outer.Addr], inner.fn)
		}
		return inner
	}
	shown, skipped := 0, 0
	for x := range counts.Contexts() {
		if !sv.OK() {
			break
		}
		var top site
		for _, addr := range x.Callers() {
			top = visit(top, addr)
		}
		for r, n := range x.Ranges() {
			sv.weights[r.Start] = sat.Add(sv.weights[r.Start], n)
			switch leaf := visit(top, r.Start); {
			case top.Kind != elfload.Call || !sv.frameless(leaf):
			case top.Target == leaf.entry():
				shown++
			default:
				skipped++
			}
		}
	}
	sv.exact = shown > skipped
	return sv
}

// Skipped yields the calls that may stand between the innermost call on a stack
// and its sampled address, with shares that add up to the sample's weight. It
// yields none if the stack is whole or past mending.
func (sv *Survey) Skipped(innermost, addr, weight uint64) iter.Seq2[uint64, uint64] {
	return share(sv.skipped(sv.at(innermost), sv.at(addr)), weight)
}

func (sv *Survey) skipped(top, leaf site) []call {
	if leaf.fn == nil || top.Kind == elfload.Call && top.Target == leaf.entry() {
		return nil
	}
	lacksFrame := !sv.exact && sv.frameless(leaf)
	var between []*elfload.Func
	if top.Kind == elfload.IndirectCall && lacksFrame {
		between = sv.callees[top.Addr]
	} else if top.Kind == elfload.Call && sv.at(top.Target).fn != nil {
		between = []*elfload.Func{sv.at(top.Target).fn}
	}
	var known, possible []call
	for _, fn := range between {
		b := sv.bodyOf(fn)
		known = append(known, b.direct[leaf.entry()]...)
		if !lacksFrame {
			continue // only a tail call takes the caller of a framed function off the stack
		}
		for _, c := range b.indirect {
			if slices.Contains(sv.callees[c.addr], leaf.fn) {
				known = append(known, c)
			}
		}
		possible = append(possible, b.indirect...)
	}
	if len(known) > 0 {
		return known
	}
	return possible
}

// Direct is [Survey.Skipped] for a sample with no callers at all: it yields the
// direct calls of its function from any that was seen.
func (sv *Survey) Direct(addr, weight uint64) iter.Seq2[uint64, uint64] {
	if sv.direct == nil {
		sv.direct = make(map[uint64][]call)
		for _, fn := range sv.seen {
			for target, calls := range sv.bodyOf(fn).direct {
				sv.direct[target] = append(sv.direct[target], calls...)
			}
		}
	}
	if leaf := sv.at(addr); leaf.fn != nil {
		return share(sv.direct[leaf.entry()], weight)
	}
	return share(nil, 0)
}

// share divides a weight among calls by their heat or, if none has any, evenly.
// The shares add up to the weight, and none is 0.
func share(calls []call, weight uint64) iter.Seq2[uint64, uint64] {
	return func(yield func(uint64, uint64) bool) {
		var total uint64
		for _, c := range calls {
			total = sat.Add(total, c.heat)
		}
		var floor uint64
		if total == 0 {
			floor, total = 1, uint64(len(calls))
		}
		left := weight
		for _, c := range calls {
			part := min(max(c.heat, floor), total)
			if part == 0 {
				continue
			}
			hi, lo := bits.Mul64(left, part)
			n, _ := bits.Div64(hi, lo, total)
			if left, total = left-n, total-part; n > 0 && !yield(c.addr, n) {
				return
			}
		}
	}
}
