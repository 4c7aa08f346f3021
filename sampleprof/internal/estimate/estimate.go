// Package estimate turns counts of sampled addresses, which measure time, into
// what the output formats need. [Executions] is the step from counts to counts,
// and [Survey] mends the call stacks that it and the views of time are made from.
package estimate

import (
	"iter"
	"math"
	"math/bits"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// Executions returns how often each range ran and each call was made. Counts of
// branch stacks say that already, and are returned as they are. Those of sampled
// addresses give new, flat counts.
func Executions(table *symtab.Table, counts *lbr.Counts) *lbr.Counts {
	if !counts.AddressesOnly() {
		return counts
	}
	samples := counts.Total()
	shift := excessBits(samples)
	scaled := func(n uint64) uint64 { return max(n>>shift, 1) }

	ranges := samples.Ranges()
	if table.ByProbes() {
		ranges = spreadOverBlocks(table, ranges)
	}
	executions := new(lbr.Counts)
	for r, n := range ranges {
		executions.AddRange(nil, r, scaled(n))
	}
	for call, n := range limitCalls(table, callsOnStacks(table, counts), samples) {
		executions.AddBranch(nil, call, scaled(n))
	}
	return executions
}

// excessBits returns by how many bits the counts must shrink. Compilers keep a
// branch's weight in 32 bits, which a few seconds' nanoseconds or cycles exceed,
// and both ways of a hot branch would then weigh the same.
func excessBits(samples *lbr.Context) int {
	const weightBits = 32
	var most uint64
	for _, n := range samples.Ranges() {
		most = max(most, n)
	}
	return max(bits.Len64(most)-weightBits, 0)
}

// branchWeights are the weights of calls, or of steps from one frame to the next.
type branchWeights map[lbr.Branch]uint64

func (w branchWeights) add(from, to, n uint64) {
	b := lbr.Branch{From: from, To: to}
	w[b] = sat.Add(w[b], n)
}

// limitCalls yields the calls, in no order, with their weights as counts. A call
// stack tells how long a call took, and not how often it was made. But no
// function is entered more often than its hottest instruction runs, so its calls
// are scaled down to that.
func limitCalls(table *symtab.Table, calls branchWeights, samples *lbr.Context) iter.Seq2[lbr.Branch, uint64] {
	hottest := make(map[*symtab.Function]uint64)
	smallest := uint64(math.MaxUint64)
	for r, n := range samples.Ranges() {
		f := table.FunctionAt(r.Start)
		hottest[f] = max(hottest[f], n)
		smallest = min(smallest, n)
	}
	entries := make(map[uint64]uint64)
	for call, n := range calls {
		entries[call.To] = sat.Add(entries[call.To], n)
	}
	return func(yield func(lbr.Branch, uint64) bool) {
		for call, n := range calls {
			limit := max(hottest[table.FunctionAt(call.To)], smallest)
			if limit < entries[call.To] {
				n = scale(n, limit, entries[call.To])
			}
			if !yield(call, n) {
				return
			}
		}
	}
}

// scale returns n*part/whole without overflow. The part is at most the whole.
func scale(n, part, whole uint64) uint64 {
	hi, lo := bits.Mul64(n, part)
	quotient, _ := bits.Div64(hi, lo, whole)
	return quotient
}

// callsOnStacks returns the weight of the samples under each call. A function
// whose caller is not on the stack is entered from outside.
func callsOnStacks(table *symtab.Table, counts *lbr.Counts) branchWeights {
	calls := make(branchWeights)
	if !counts.HasContexts() {
		return calls
	}
	for step, n := range stepsOnStacks(table, counts) {
		from := step.From
		entry, hasEntry := table.EntryOf(step.To)
		// A direct call names its callee, even where a tail call or a missing
		// frame puts another function next on the stack.
		inst := table.InstAt(from)
		if inst.Kind == elfload.Call && table.FunctionAt(inst.Target) != nil && inst.Target != entry {
			calls.add(from, inst.Target, n)
			from = lbr.External
		}
		if hasEntry {
			calls.add(from, entry, n)
		}
	}
	return calls
}

// stepsOnStacks returns the weight of each step from a call to an address in
// the next frame.
func stepsOnStacks(table *symtab.Table, counts *lbr.Counts) branchWeights {
	steps := make(branchWeights)
	// The steps between a context's callers are the same for all of its samples.
	for x := range counts.Contexts() {
		var weight uint64
		for _, n := range x.Ranges() {
			weight = sat.Add(weight, n)
		}
		from := lbr.External
		for _, call := range x.Callers() {
			steps.add(from, call, weight)
			from = call
		}
	}
	for stack := range NewSurvey(table, counts).Stacks() {
		innermost := len(stack.Callers) - 1
		from := lbr.External
		if innermost >= 0 {
			from = stack.Callers[innermost].Addr
		}
		if stack.Mended {
			steps.add(stack.Callers[innermost-1].Addr, from, stack.Weight)
		}
		steps.add(from, stack.Leaf.Addr, stack.Weight)
	}
	return steps
}
