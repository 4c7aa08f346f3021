package build

import (
	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/sampleprof"
)

// addLines counts the line of each instruction in some disjoint ranges.
func (b *Builder) addLines(profile *sampleprof.Profile, ranges rangeCounts) {
	path := inlinePath{builder: b, profile: profile}
	for r, n := range ranges {
		if !b.table.OK() {
			return
		}
		for inst := range b.table.InstsOf(r) {
			frames := b.table.Frames(inst.Addr)
			if len(frames) == 0 {
				continue
			}
			// LLVM's inlining thresholds are tuned to totals that count bytes.
			f := path.follow(frames, sat.Mul(n, uint64(inst.Size)))
			loc, count := b.lineCount(rawLocation(&frames[len(frames)-1]), n)
			raise(f, loc, count)
		}
	}
}

// addCalls counts the branches that enter a function.
func (b *Builder) addCalls(profile *sampleprof.Profile, branches branchCounts) {
	path := inlinePath{builder: b, profile: profile}
	for branch, n := range branches {
		callee := b.table.CalleeAt(branch.To)
		if callee == "" {
			continue
		}
		if frames := b.table.Frames(branch.From); len(frames) > 0 {
			site := b.location(rawLocation(&frames[len(frames)-1]))
			path.follow(frames, 0).AddCall(site, callee, n)
		}
		addHead(profile.AddFunction(callee), n)
	}
}

// An inlinePath finds the inlinee that frames lead to. Neighbouring
// instructions mostly share their frames, so it remembers the last ones.
type inlinePath struct {
	builder *Builder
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
		asLast := i < len(path.steps) && path.steps[i].site == site && path.steps[i].samples.Name() == frame.Func
		switch {
		case asLast:
		case i == 0:
			path.steps = append(path.steps[:0], inlineStep{site, path.profile.AddFunction(frame.Func)})
		default:
			path.steps = append(path.steps[:i], inlineStep{site, f.AddInlinee(site, frame.Func)})
		}
		f = path.steps[i].samples
		f.Total = sat.Add(f.Total, n)
		site = path.builder.location(rawLocation(frame))
	}
	return f
}
