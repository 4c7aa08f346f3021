package profgen

import (
	"iter"
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/callers"
)

// estimate turns counts of sampled addresses into the ranges and branches that
// a flat profile is made from.
func estimate(p *program, counts *lbr.Counts) *lbr.Context {
	var flat lbr.Counts
	samples := counts.Total()
	ranges := samples.Ranges()
	if p.byProbes {
		ranges = spreadOverBlocks(p, ranges)
	}
	shift := excessBits(samples)
	scaled := func(n uint64) uint64 { return max(n>>shift, 1) }
	for r, n := range ranges {
		flat.AddRange(nil, r, scaled(n))
	}

	// A call stack tells how long a call took, and not how often it was made.
	// But no function is entered more often than its hottest instruction runs,
	// so its calls are scaled down to that.
	hottest := make(map[*function]uint64)
	smallest := ^uint64(0)
	for r, n := range samples.Ranges() {
		f := p.functionAt(r.Start)
		hottest[f], smallest = max(hottest[f], n), min(smallest, n)
	}
	calls := callsOnStacks(p, counts)
	entries := make(map[uint64]uint64)
	for b, n := range calls {
		entries[b.To] = sat.Add(entries[b.To], n)
	}
	for b, n := range calls {
		if limit := max(hottest[p.functionAt(b.To)], smallest); limit < entries[b.To] {
			hi, lo := bits.Mul64(n, limit)
			n, _ = bits.Div64(hi, lo, entries[b.To])
		}
		flat.AddBranch(nil, b, scaled(n))
	}
	return flat.Total()
}

// excessBits returns by how many bits the counts must shrink. Compilers keep a
// branch's weight in 32 bits, which a few seconds' nanoseconds or cycles exceed,
// and both ways of a hot branch would then weigh the same.
func excessBits(samples *lbr.Context) int {
	const room = 32
	var most uint64
	for _, n := range samples.Ranges() {
		most = max(most, n)
	}
	return max(bits.Len64(most)-room, 0)
}

// callsOnStacks returns the weight of the samples under each call. A function
// whose caller is not on the stack is entered from outside.
func callsOnStacks(p *program, counts *lbr.Counts) map[lbr.Branch]uint64 {
	calls := make(map[lbr.Branch]uint64)
	if !counts.HasContexts() {
		return calls
	}
	add := func(from, to, n uint64) {
		b := lbr.Branch{From: from, To: to}
		calls[b] = sat.Add(calls[b], n)
	}
	for step, n := range stepsOnStacks(p, counts) {
		entry, known := p.entryOf(step.To)
		// A direct call names its callee, even where a tail call or a missing
		// frame puts another function next on the stack.
		if inst := p.instAt(step.From); inst.Kind == elfload.Call && p.functionAt(inst.Target) != nil && inst.Target != entry {
			add(step.From, inst.Target, n)
			step.From = lbr.External
		}
		if known {
			add(step.From, entry, n)
		}
	}
	return calls
}

// stepsOnStacks returns the weight of each step from a call to an address in
// the next frame, with the calls put back that frame pointers skip.
func stepsOnStacks(p *program, counts *lbr.Counts) map[lbr.Branch]uint64 {
	steps := make(map[lbr.Branch]uint64)
	add := func(from, to, n uint64) {
		step := lbr.Branch{From: from, To: to}
		steps[step] = sat.Add(steps[step], n)
	}
	survey := callers.NewSurvey(p.Ctx, counts, p.sym)
	for x := range counts.Contexts() {
		stack := append([]uint64{lbr.External}, x.Callers()...)
		top := stack[len(stack)-1]
		var weight uint64
		for r, left := range x.Ranges() {
			weight = sat.Add(weight, left)
			for call, n := range survey.Skipped(top, r.Start, left) {
				add(top, call, n)
				add(call, r.Start, n)
				left -= n
			}
			if left > 0 {
				add(top, r.Start, left)
			}
		}
		for i, inner := range stack[1:] {
			add(stack[i], inner, weight)
		}
	}
	p.Fail(survey.Err())
	return steps
}

// spreadOverBlocks gives each basic block the count of its hottest sampled
// address, since a block's probe is seldom at the address that was sampled.
func spreadOverBlocks(p *program, samples iter.Seq2[lbr.Range, uint64]) iter.Seq2[lbr.Range, uint64] {
	blocks := make(map[lbr.Range]uint64)
	bounds := make(map[*function][]uint64)
	for r, n := range samples {
		f := p.functionAt(r.Start)
		if f == nil {
			continue
		}
		if bounds[f] == nil {
			bounds[f] = blockBounds(p, f)
		}
		if next, _ := slices.BinarySearch(bounds[f], r.Start+1); next > 0 && next < len(bounds[f]) {
			block := lbr.Range{Start: bounds[f][next-1], End: bounds[f][next] - 1}
			blocks[block] = max(blocks[block], n)
		}
	}
	return func(yield func(lbr.Range, uint64) bool) {
		for block, n := range blocks {
			if !yield(block, n) {
				return
			}
		}
	}
}

// blockBounds returns the sorted addresses at which f's blocks begin or end.
func blockBounds(p *program, f *function) []uint64 {
	var bounds []uint64
	for span := range f.spans() {
		bounds = append(bounds, span.Start, span.End)
		for inst := range p.sym.Insts(span.Start, span.End) {
			switch inst.Kind {
			case elfload.Jump, elfload.CondJump:
				bounds = append(bounds, inst.Target, inst.Addr+uint64(inst.Size))
			case elfload.IndirectJump, elfload.Return:
				bounds = append(bounds, inst.Addr+uint64(inst.Size))
			default:
			}
		}
	}
	slices.Sort(bounds)
	return slices.Compact(bounds)
}
