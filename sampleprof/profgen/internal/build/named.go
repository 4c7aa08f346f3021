package build

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/internal/countstext"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/internal/symname"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/ctxtree"
)

// NamedCounts are the counts of a context that is given by function names, as
// LLVM's unsymbolized text has it. Names cannot be turned back into addresses.
type NamedCounts struct {
	Context          []sampleprof.Frame
	Ranges, Branches []countstext.Entry
}

// ByNames turns contexts of addresses into contexts of names. The counts in code
// without debug information come first, under an empty context.
func (b *Builder) ByNames(counts *lbr.Counts) []NamedCounts {
	root := new(ctxtree.Node)
	lines := b.newLineContexts(root, counts.Total())
	lines.addByAddresses(counts)
	var named []NamedCounts
	for _, node := range slices.AppendSeq([]*ctxtree.Node{root}, root.BreadthFirst()) {
		if pending := lines.take(node); pending != nil {
			named = append(named, NamedCounts{node.AppendContext(nil), addUp(pending.ranges), addUp(pending.branches)})
		}
	}
	return named
}

// renameContext returns a context that another tool wrote as the compiler knows it.
func (b *Builder) renameContext(context []sampleprof.Frame) []sampleprof.Frame {
	var renamed []sampleprof.Frame
	for _, frame := range context {
		name, role := b.table.NameAtLoad(frame.Func)
		switch role {
		case symname.Resumed:
			renamed = renamed[:0]
		case symname.Outlined:
			// The frames from the function's own on are those of the call of its part.
			for i, outer := range slices.Backward(renamed) {
				if outer.Func == name {
					renamed = renamed[:i]
					break
				}
			}
			frame.Location.Line = b.table.OutlinedOffset(frame.Func, frame.Location.Line)
		default:
		}
		frame.Func = name
		renamed = append(renamed, frame)
	}
	return renamed
}

// addUp sorts entries, and joins those with the same ends.
func addUp(entries []countstext.Entry) []countstext.Entry {
	byEnds := func(a, b countstext.Entry) int { return cmp.Or(cmp.Compare(a.A, b.A), cmp.Compare(a.B, b.B)) }
	slices.SortFunc(entries, byEnds)
	sums := entries[:0]
	for _, e := range entries {
		if last := len(sums) - 1; last >= 0 && byEnds(sums[last], e) == 0 {
			sums[last].Count = sat.Add(sums[last].Count, e.Count)
		} else {
			sums = append(sums, e)
		}
	}
	return sums
}

// Total returns the sum over all contexts, of addresses and of names.
func Total(counts *lbr.Counts, named []NamedCounts) *lbr.Context {
	if len(named) > 0 {
		counts = Flatten(counts, named)
	}
	return counts.Total()
}

// Flatten returns that sum as new, flat counts.
func Flatten(counts *lbr.Counts, named []NamedCounts) *lbr.Counts {
	flat := new(lbr.Counts)
	total := counts.Total()
	for r, n := range total.Ranges() {
		flat.AddRange(nil, r, n)
	}
	for b, n := range total.Branches() {
		flat.AddBranch(nil, b, n)
	}
	for _, more := range named {
		AddEntries(flat, nil, more.Ranges, more.Branches)
	}
	return flat
}

// AddEntries adds the ranges and branches of a text to counts, under the given calls.
func AddEntries(counts *lbr.Counts, callers []uint64, ranges, branches []countstext.Entry) {
	for _, e := range ranges {
		counts.AddRange(callers, lbr.Range{Start: e.A, End: e.B}, e.Count)
	}
	for _, e := range branches {
		counts.AddBranch(callers, lbr.Branch{From: e.A, To: e.B}, e.Count)
	}
}
