package unfold

import (
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/callstacks"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// This file has what is special about time samples. Their calls are only estimated,
// but their stacks tell how long each call took.

func branchOf(c *callstacks.Call) lbr.Branch {
	return lbr.Branch{From: c.From, To: c.Callee.Spans[0].Start}
}

// sharesByTime divides each fold as the samples in its own code are divided among its
// callers. It leaves out those whose callers are mostly guessed.
func sharesByTime(table *symtab.Table, calls []*callstacks.Call) map[*symtab.Fold]shares {
	// A call that is itself in a fold was made by those twins under which the time was spent.
	total, own := emptyShares(table), emptyShares(table)
	guessed := make(map[*symtab.Fold]uint64)
	for _, c := range calls {
		b := branchOf(c)
		if c.Total > 0 {
			total.addBranch(b, c.Total)
		}
		if c.Own > 0 {
			own.addBranch(b, c.Own)
		}
		if fold := table.FoldAt(b.To); fold != nil && c.IsGuess {
			guessed[fold] = sat.Add(guessed[fold], c.Own)
		}
	}
	// A few stacks are always cut short.
	hasCaller := func(b lbr.Branch) bool { return b.From != lbr.External }
	total.dropRemainders(hasCaller)
	own.dropRemainders(hasCaller)
	total.solve()
	byTime := make(map[*symtab.Fold]shares)
	for _, fold := range own.folds {
		if entries := own.entries[fold]; sumOf(entries)/2 > guessed[fold] {
			byTime[fold] = total.weigh(fold, entries, total.of)
		}
	}
	return byTime
}

// witnessedCalls returns a test of whether a stack, or a sample in its block, shows a call to have run.
func witnessedCalls(survey *callstacks.Survey, calls []*callstacks.Call) func(lbr.Branch) bool {
	onStacks := make(map[uint64]bool)
	for _, c := range calls {
		onStacks[c.From] = onStacks[c.From] || !c.IsGuess
	}
	return func(b lbr.Branch) bool {
		return b.From != lbr.External && (onStacks[b.From] || survey.IsBlockSampled(b.From))
	}
}

// dropRemainders forgets the few entries of each fold that nothing bears out. They are the
// error of an estimate, and would give a twin that never ran a count.
func (s *twinShares) dropRemainders(isWitnessed func(lbr.Branch) bool) {
	const toleratedError = 10 // one part in so many
	for _, fold := range s.folds {
		entries := s.entries[fold]
		all := sumOf(entries)
		isRemainder := func(e entry) bool {
			return e.count <= max(all/toleratedError, 1) && !isWitnessed(lbr.Branch{From: e.from, To: fold.Entry})
		}
		kept := slices.DeleteFunc(slices.Clone(entries), isRemainder)
		if rest := sumOf(kept); rest < all-rest {
			continue // Together they are no few.
		}
		s.entries[fold] = kept
		s.remainders[fold] = slices.DeleteFunc(entries, func(e entry) bool { return !isRemainder(e) })
	}
}

// isRemainder reports whether a branch into a fold is one that dropRemainders has forgotten.
func (s *twinShares) isRemainder(b lbr.Branch, fold *symtab.Fold) bool {
	return s.enters(b, fold) && slices.ContainsFunc(s.remainders[fold], func(e entry) bool { return e.from == b.From })
}

// mayHaveRun returns shares for the twins that are entered by a call, be it a remainder.
func (s *twinShares) mayHaveRun(fold *symtab.Fold) shares {
	calls := slices.DeleteFunc(slices.Clone(s.remainders[fold]), func(e entry) bool { return e.from == lbr.External })
	return mean(s.byCalls(fold), s.weigh(fold, calls, s.of))
}

func sumOf(entries []entry) (sum uint64) {
	for _, e := range entries {
		sum = sat.Add(sum, e.count)
	}
	return sum
}
