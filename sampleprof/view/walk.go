package view

import (
	"iter"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/sampleprof"
)

// A frame is a place in a function, and the way by which that function was reached.
type frame struct {
	name    string
	loc     sampleprof.Location
	caller  *frame // nil for the outermost
	inlined bool   // into the caller
}

func (f *frame) outermost() *frame {
	for f.caller != nil {
		f = f.caller
	}
	return f
}

// An instance is one copy of a function's samples: at the top level, in a
// context, or inlined.
type instance struct {
	*sampleprof.Function
	caller  *frame
	inlined bool
}

func (in instance) at(loc sampleprof.Location) *frame {
	return &frame{name: in.Name(), loc: loc, caller: in.caller, inlined: in.inlined}
}

// calleeContext returns the context that has the samples of one of the calls, or nil.
func (in instance) calleeContext(p *sampleprof.Profile, loc sampleprof.Location, callee string) *sampleprof.Function {
	if in.inlined || p.Flags&sampleprof.ContextSensitive == 0 {
		return nil
	}
	context := in.Context()
	context[len(context)-1].Location = loc
	return p.Context(append(context, sampleprof.Frame{Func: callee}))
}

// instances returns the copies of all functions, with each sample in only one of
// them: an inlinee whose samples the top level repeats is passed over.
func instances(p *sampleprof.Profile) []instance {
	var all []instance
	var add func(in instance)
	add = func(in instance) {
		all = append(all, in)
		for loc, callee := range in.Inlinees() {
			if callee.Attributes&sampleprof.DuplicatedIntoBase == 0 {
				add(instance{Function: callee, caller: in.at(loc), inlined: true})
			}
		}
	}
	known := make(map[frame]*frame) // so that contexts share their callers
	for f := range p.Functions() {
		var caller *frame
		context := f.Context()
		for _, step := range context[:len(context)-1] {
			next := frame{name: step.Func, loc: step.Location, caller: caller}
			if known[next] == nil {
				known[next] = &next
			}
			caller = known[next]
		}
		add(instance{Function: f, caller: caller})
	}
	return all
}

// samples yields each place that has samples, with their number.
func samples(all []instance) iter.Seq2[*frame, uint64] {
	byLines := func(yield func(*frame, uint64) bool) {
		for _, in := range all {
			for loc, n := range in.Lines() {
				if n > 0 && !yield(in.at(loc), n) {
					return
				}
			}
		}
	}
	for range byLines {
		return byLines
	}
	return func(yield func(*frame, uint64) bool) {
		for _, in := range all {
			n := in.Total
			for _, callee := range in.Inlinees() {
				n = sat.Sub(n, callee.Total)
			}
			if n > 0 && !yield(in.at(sampleprof.Location{}), n) {
				return
			}
		}
	}
}
