package estimate

import "github.com/pgokit/pgokit/sampleprof/internal/flow"

// All evidence is measured in samples, and so is the strength of each belief below.
// None of these numbers was fitted to a program, and none is delicate. Halving or doubling
// any one weight or threshold of this package changes the mean overlaps of internal/pgobench
// by less than 0.01. That was measured on its programs app, font and js, and on LZ4, miniz,
// Lua, and decoders of images, Vorbis and JSON.
const (
	// firstInstShare is how far the samples at the start of a block are trusted. A
	// timer's interrupt waits for the instruction under way, and reports the next.
	// So those samples prove that the block ran, but have the time of the jump before
	// it, which is long if that was mispredicted.
	firstInstShare = 0.5
	// retiredTogether is how many instructions end at once, and so share their samples,
	// in code that never waits.
	retiredTogether = 2

	// evenOdds is the belief that each way of a branch is as likely as the others.
	evenOdds = 0.1
	// hunch is the belief that all targets of an indirect call take equally long.
	hunch = 0.5
	// doubt is the belief in what usually holds: that a call takes as long from one
	// place as from another, and that no call comes or goes unseen.
	doubt = 2
	// certainty is the belief in what must hold if it can.
	certainty = 1000
)

// weigh finds a block's evidence: its samples, and as its cost the number of its
// instructions.
//
// The errors in their costs partly cancel, so the evidence is worth a sample for each.
// But if a few instructions have all the samples, the block is slow and not hot, and
// it is worth only as much as those few.
func (p *program) weigh(b *block) {
	var squares float64
	share := firstInstShare
	for _, inst := range b.Insts {
		samples := flow.Mul(p.samples[inst.Addr], share)
		b.evidence.Samples += samples
		b.evidence.Cost += share
		squares += flow.Mul(samples, samples)
		share = 1
	}
	b.worth = b.evidence.Cost
	if squares > 0 {
		sampledInsts := b.evidence.Samples * b.evidence.Samples / squares
		b.worth = min(b.worth, sampledInsts*retiredTogether)
	}
}

// guess returns a positive count that the samples suggest for a live block.
func (b *block) guess() float64 {
	const halfASample = 0.5
	if b.evidence.Samples == 0 && b.origin != nil && b.origin.evidence.Samples > 0 {
		return b.origin.guess() / 2 // It is one of two ways from there.
	}
	return (b.evidence.Samples + halfASample) / b.evidence.Cost
}

// trust returns the share of some evidence that is to be believed, if all of it is
// worth no more than a number of samples. Many samples measure time precisely, but
// the cost stays a guess. Without this bound, one load that misses the cache would
// inflate every block around it.
func trust(e flow.Evidence, count, mostSamples float64) float64 {
	return mostSamples / (mostSamples + max(e.Samples, flow.Mul(e.Cost, count)))
}

// A weighing is the evidence for each count of a model, given the counts so far.
type weighing struct {
	*model
	solver   *flow.Solver
	evidence []flow.Evidence
}

// update weighs all evidence anew. The inertia is a belief in each count as it is,
// which steadies the solver and does not move the solution.
func (w *weighing) update(inertia float64) {
	for c := range w.evidence {
		w.evidence[c] = flow.Evidence{Samples: inertia, Cost: inertia / w.solver.Value(flow.Count(c))}
	}
	for _, b := range w.blocks {
		w.evidence[b.runs].Add(b.evidence, trust(b.evidence, w.solver.Value(b.runs), b.worth))
	}
	for _, ways := range w.choices {
		w.weighChoice(ways)
	}
	for _, call := range w.indirectCalls {
		w.weighTargets(call)
	}
	for _, f := range w.functions {
		w.weighCallers(f)
		w.weighOutside(f)
	}
}

// weighChoice pulls the ways of a branch towards equal counts, and leaves their sum alone.
func (w *weighing) weighChoice(ways []flow.Count) {
	var sum float64
	for _, way := range ways {
		sum += w.solver.Value(way)
	}
	for _, way := range ways {
		w.evidence[way].Add(flow.Evidence{Samples: 1, Cost: float64(len(ways)) / sum}, evenOdds)
	}
}

// weighTargets pulls the targets of an indirect call towards the shares that they have
// of the samples under it, and leaves their sum alone. Their own blocks can tell
// better, since one target may take far longer than another.
func (w *weighing) weighTargets(call indirectCall) {
	w.discourage(call.unseen, call.made, doubt)
	var samples, sum float64
	for _, target := range call.targets {
		samples += target.samples
		sum += w.solver.Value(target.count)
	}
	belief := min(samples, hunch)
	for _, target := range call.targets {
		w.evidence[target.count].Add(flow.Evidence{Samples: 1, Cost: float64(len(call.targets)) / sum}, evenOdds)
		if belief > 0 {
			w.evidence[target.count].Add(flow.Evidence{Samples: target.samples / samples, Cost: 1 / sum}, belief)
		}
	}
}

// discourage adds a belief that a count is no part of a whole.
func (w *weighing) discourage(part, whole flow.Count, belief float64) {
	w.evidence[part].Cost += belief / w.solver.Value(whole)
}

// weighCallers pulls a function's calls towards the shares of its own samples that
// the stacks have under each, and leaves their sum alone.
func (w *weighing) weighCallers(f *functionCounts) {
	var all, trusted flow.Evidence // with the counts in place of costs
	for _, c := range f.callerCounts {
		all.Add(flow.Evidence{Samples: c.samples, Cost: w.solver.Value(c.count)}, 1)
	}
	if all.Samples == 0 {
		return
	}
	trustIn := func(c callerCount) float64 {
		e := flow.Evidence{Samples: c.samples, Cost: all.Samples / all.Cost}
		return trust(e, w.solver.Value(c.count), doubt)
	}
	for _, c := range f.callerCounts {
		trusted.Add(flow.Evidence{Samples: c.samples, Cost: w.solver.Value(c.count)}, trustIn(c))
	}
	for _, c := range f.callerCounts {
		w.evidence[c.count].Add(flow.Evidence{Samples: c.samples, Cost: trusted.Samples / trusted.Cost}, trustIn(c))
	}
}

// weighOutside weighs the calls of a function that the model's own do not explain.
func (w *weighing) weighOutside(f *functionCounts) {
	w.discourage(f.lost, f.entered, certainty)
	switch {
	case f.otherGroupsCalls > 0:
		w.evidence[f.outside].Add(flow.Evidence{Samples: 1, Cost: 1 / f.otherGroupsCalls}, doubt)
	case f.hasOtherGroupsCallers || f.beginsStacks || len(f.callers) == 0:
	case f.isOnStacks || !f.isWitnessed:
		w.discourage(f.outside, f.entered, certainty)
	default:
		w.discourage(f.outside, f.entered, doubt)
	}
}
