package build

import (
	"iter"
	"sort"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/ctxtree"
)

type (
	rangeCounts  = iter.Seq2[lbr.Range, uint64]
	branchCounts = iter.Seq2[lbr.Branch, uint64]
)

// raise makes a line's count at least n.
func raise(f *sampleprof.Function, loc sampleprof.Location, n uint64) {
	if old, ok := f.Samples(loc); !ok || old < n {
		f.AddSamples(loc, n-old)
	}
}

// raiseToCalls makes each line at least as hot as its calls. A line can fall
// short, since the oldest branch of a sample has no range that leads to it.
func raiseToCalls(f *sampleprof.Function) {
	for loc := range f.Lines() {
		var calls uint64
		for _, n := range f.Calls(loc) {
			calls = sat.Add(calls, n)
		}
		raise(f, loc, calls)
	}
}

// addCall counts n calls of a context, and as many executions of their line.
func addCall(caller *ctxtree.Samples, callee *ctxtree.Node, n uint64) {
	caller.AddCall(callee.Site, callee.Func, n)
	caller.Add(callee.Site, n)
}

// addHead counts n entries of a function.
func addHead(f *sampleprof.Function, n uint64) { f.Head = sat.Add(f.Head, n) }

// within returns the items in r, of a slice that is sorted by address.
func within[T any](items []T, r lbr.Range, addr func(T) uint64) []T {
	first := sort.Search(len(items), func(i int) bool { return addr(items[i]) >= r.Start })
	end := first
	for end < len(items) && addr(items[end]) <= r.End {
		end++
	}
	return items[first:end]
}
