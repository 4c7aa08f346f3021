package lbr

import (
	"iter"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
)

// A TakenBranch is a branch with all that was counted of it, in any context.
type TakenBranch struct {
	_ struct{}

	// Branch has the addresses of the binary's stubs, such as those of its PLT, where
	// [Context.Branches] has [External] or no branch at all.
	Branch Branch
	// Count is how often it was taken.
	Count uint64
	// Mispredicted is how many of those times the processor had expected another way.
	// It is 0 if the samples did not tell; see [Sample.Mispredicted].
	Mispredicted uint64
	// Newest is how many of those times it was the newest entry of its branch stack, so
	// that no range follows it. It is 0 for a branch that leads to a stub or outside.
	Newest uint64
}

// TakenBranches yields each branch with an end in the binary, by address, for optimizers that
// work on machine code. Unlike [Context.Branches] it has those that leave the binary.
// It also has those to and from stubs, if the [Counter]'s code had the method
//
//	IsStub(addr uint64) bool
//
// LLVM's text has no place for these branches, nor for the figures beside the count.
// Stored counts keep them.
func (c *Counts) TakenBranches() iter.Seq[TakenBranch] {
	return func(yield func(TakenBranch) bool) {
		taken := c.takenCounts()
		for _, b := range slices.SortedFunc(maps.Keys(taken), compareBranches) {
			n := taken[b]
			if n == 0 {
				continue
			}
			// Scaling rounds each figure by itself.
			mispredicted := min(c.details.items.countOf(item{mispredictedKind, b.From, b.To}), n)
			newest := min(c.details.items.countOf(item{newestKind, b.From, b.To}), n)
			if !yield(TakenBranch{Branch: b, Count: n, Mispredicted: mispredicted, Newest: newest}) {
				return
			}
		}
	}
}

func (c *Counts) takenCounts() map[Branch]uint64 {
	taken := maps.Collect(c.Total().Branches())
	border := c.details.branches(borderKind)
	// The contexts have a branch from a stub as one from outside.
	for b, n := range border {
		fromOutside := Branch{External, b.To}
		taken[fromOutside] -= min(taken[fromOutside], n)
	}
	for b, n := range border {
		taken[b] = sat.Add(taken[b], n)
	}
	return taken
}

// edgeDetails are the counts of an edge that only [Counts.TakenBranches] tells of. They are
// apart from the edge, which every entry of every sample needs.
type edgeDetails struct{ mispredicted, newest uint64 }

// stubFinder is the optional method of a [Code] that [Counts.TakenBranches] tells of.
type stubFinder interface{ IsStub(addr uint64) bool }

// countMispredicted counts the mispredictions of a sample whose branches have been counted.
func (c *Counter) countMispredicted(s *Sample, weight uint64) {
	for _, i := range s.Mispredicted {
		if i < 0 || i >= len(s.Branches) || slices.Contains(c.droppedRepeats, i) {
			continue
		}
		if b := s.Branches[i]; b.From|b.To > External {
			e, _ := c.edges.at(b.From, b.To)
			d := &c.details[e.id-1]
			d.mispredicted = sat.Add(d.mispredicted, weight)
		}
	}
}

// appendDetails appends what the contexts do not hold of an edge, which was
// recorded as b.
func (c *Counter) appendDetails(details []entry, e *edge, b Branch) []entry {
	if e.count == 0 || e.verdict == impossible || e.effect == interrupts {
		return details
	}
	ends := c.ends(e, b)
	if e.fromOut && c.isStub(b.From) {
		ends.From = b.From
	}
	if e.toOut && c.isStub(b.To) {
		ends.To = b.To
	}
	if ends == (Branch{External, External}) {
		return details
	}
	add := func(k kind, n uint64) {
		if n > 0 {
			details = append(details, entry{item{k, ends.From, ends.To}, n})
		}
	}
	if e.toOut || e.fromOut && ends.From != External {
		add(borderKind, e.count)
	}
	add(mispredictedKind, c.details[e.id-1].mispredicted)
	if !e.toOut {
		add(newestKind, c.details[e.id-1].newest)
	}
	return details
}

func (c *Counter) isStub(addr uint64) bool {
	return c.stubs != nil && addr > External && c.stubs.IsStub(addr)
}

// contextsAndDetails returns the contexts in order, and then the details if there are
// any, as one more context with no callers.
func (c *Counts) contextsAndDetails() []*Context {
	all := slices.Collect(c.Contexts())
	if !c.details.items.isEmpty() {
		all = append(all, &c.details)
	}
	return all
}
