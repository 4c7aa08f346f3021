package profgen

import (
	"iter"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
)

// flatProfile makes a profile without contexts, in which inlinees are as the
// binary has them.
func flatProfile(p *program, counts *lbr.Context, opts *ProfileOptions) *sampleprof.Profile {
	profile := &sampleprof.Profile{Flags: p.flags()}
	var filled functionSet
	if opts.ZeroFill {
		filled.list = p.allFunctions()
	}
	for r := range counts.Ranges() {
		filled.add(p.functionAt(r.Start))
	}
	ranges := lbr.Disjoint(withZeros(counts.Ranges(), filled.list))
	if p.byProbes {
		var hit functionSet
		hit.addHit(p, counts)
		addProbes(p, profile, p.probeIndex(hit.list), ranges, counts.Branches())
	} else {
		addLines(p, profile, ranges)
		addCalls(p, profile, counts.Branches())
	}
	for f := range profile.Functions() {
		settle(f, opts)
	}
	return profile
}

// withZeros adds each function as a range that ran 0 times. To the compiler a
// line with the count 0 is cold, and a missing one unknown.
func withZeros(ranges iter.Seq2[lbr.Range, uint64], functions []*function) iter.Seq2[lbr.Range, uint64] {
	return func(yield func(lbr.Range, uint64) bool) {
		for _, f := range functions {
			for span := range f.spans() {
				if !yield(lbr.Range{Start: span.Start, End: span.End - 1}, 0) {
					return
				}
			}
		}
		ranges(yield)
	}
}

// An inlinePath finds the inlinee that frames lead to. Neighbouring
// instructions mostly share their frames, so it remembers the last ones.
type inlinePath struct {
	p       *program
	profile *sampleprof.Profile
	steps   []inlineStep
}

type inlineStep struct {
	site    sampleprof.Location // in the step before
	samples *sampleprof.Function
}

// follow returns the innermost frame's samples, and adds n to the total of each
// function on the way.
func (path *inlinePath) follow(frames []elfload.Frame, n uint64) *sampleprof.Function {
	var site sampleprof.Location
	var f *sampleprof.Function
	for i := range frames {
		frame := &frames[i]
		switch {
		case i < len(path.steps) && path.steps[i].site == site && path.steps[i].samples.Name() == frame.Func:
		case i == 0:
			path.steps = append(path.steps[:0], inlineStep{site, path.profile.AddFunction(frame.Func)})
		default:
			path.steps = append(path.steps[:i], inlineStep{site, f.AddInlinee(site, frame.Func)})
		}
		f = path.steps[i].samples
		f.Total = sat.Add(f.Total, n)
		site = path.p.location(rawLocation(frame))
	}
	return f
}

func addLines(p *program, profile *sampleprof.Profile, ranges iter.Seq2[lbr.Range, uint64]) {
	path := inlinePath{p: p, profile: profile}
	for r, n := range ranges {
		if !p.OK() {
			return
		}
		for inst := range p.insts(r) {
			if frames := p.frames(inst.Addr); len(frames) > 0 {
				// LLVM's inlining thresholds are tuned to totals that count bytes.
				f := path.follow(frames, sat.Mul(n, uint64(inst.Size)))
				p.countLine(f, rawLocation(&frames[len(frames)-1]), n)
			}
		}
	}
}

// countLine notes that an instruction ran n times. A line ran as often as its
// hottest instruction.
func (p *program) countLine(f *sampleprof.Function, raw sampleprof.Location, n uint64) {
	raise(f, p.location(raw), sat.Mul(n, p.factor(raw)))
}

// raise makes a line's count at least n.
func raise(f *sampleprof.Function, loc sampleprof.Location, n uint64) {
	if old, ok := f.Samples(loc); !ok || old < n {
		f.AddSamples(loc, n-old)
	}
}

func addCalls(p *program, profile *sampleprof.Profile, branches iter.Seq2[lbr.Branch, uint64]) {
	path := inlinePath{p: p, profile: profile}
	for b, n := range branches {
		callee := p.calleeAt(b.To)
		if callee == "" {
			continue
		}
		if frames := p.frames(b.From); len(frames) > 0 {
			path.follow(frames, 0).AddCall(p.location(rawLocation(&frames[len(frames)-1])), callee, n)
		}
		f := profile.AddFunction(callee)
		f.Head = sat.Add(f.Head, n)
	}
}

// settle makes a top-level function's counts agree with one another.
func settle(f *sampleprof.Function, opts *ProfileOptions) {
	raiseToCalls(f)
	if opts.SumTotals {
		f.RecomputeTotal()
	}
}

// raiseToCalls makes each line at least as hot as its calls. The oldest branch
// of a sample has no range that leads to it.
func raiseToCalls(f *sampleprof.Function) {
	for loc := range f.Lines() {
		var calls uint64
		for _, n := range f.Calls(loc) {
			calls = sat.Add(calls, n)
		}
		raise(f, loc, calls)
	}
}
