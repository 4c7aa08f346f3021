package build

import (
	"cmp"
	"iter"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// Folding tells what identical code folding has left in doubt.
type Folding struct {
	// Total is the weight of all counts: the bytes of code that were run.
	Total uint64
	// Undecided are the folds for which it is not always known who ran, the hottest first.
	Undecided []UndecidedFold
	// EntryOnly names the twins that ran, and whose lines or probes are lost.
	EntryOnly []string
}

// An UndecidedFold has counts that went to its first twin for want of evidence.
type UndecidedFold struct {
	*symtab.Fold
	Weight uint64
}

// Folding returns what the last profile had to leave in doubt.
func (b *Builder) Folding() Folding { return b.folding }

// HitsFolds reports whether any counts are in folded code.
func (b *Builder) HitsFolds(total *lbr.Context) bool {
	return newTwinShares(b.table, total, false) != nil
}

// An unfolding moves the counts in folded code to the copies of the twins that ran.
type unfolding struct {
	table  *symtab.Table
	shares *twinShares
	result *lbr.Counts

	undecided map[*symtab.Fold]uint64
	entryOnly map[string]bool

	// The context at hand: its calls in the copies, and the last of them as it really is.
	callers  []uint64
	lastCall callBy
}

// unfold returns the counts of some contexts, whose sum is total, with each twin's in its own
// copy of the code. It returns nil if none of them are in folded code.
func (b *Builder) unfold(contexts iter.Seq[*lbr.Context], total *lbr.Context) *lbr.Counts {
	shares := newTwinShares(b.table, total, b.config.IsEstimate)
	if shares == nil {
		return nil
	}
	u := &unfolding{
		table:     b.table,
		shares:    shares,
		result:    new(lbr.Counts),
		undecided: make(map[*symtab.Fold]uint64),
		entryOnly: make(map[string]bool),
	}
	for x := range contexts {
		if !b.table.OK() {
			break
		}
		u.enter(x.Callers())
		u.addRanges(x)
		for branch, n := range x.Branches() {
			u.addBranch(branch, n)
		}
	}
	b.folding = u.report(total)
	return u.result
}

// enter starts on a context. A caller that may be one of several twins cuts it.
func (u *unfolding) enter(calls []uint64) {
	u.callers = u.callers[:0]
	u.lastCall = callBy{addr: lbr.External}
	for _, call := range calls {
		fold := u.table.FoldAt(call)
		if fold == nil {
			u.callers = append(u.callers, call)
			u.lastCall = callBy{addr: call}
			continue
		}
		shares := u.shares.ofCallee(u.lastCall, fold)
		if len(shares) > 1 {
			u.callers = u.callers[:0]
			u.lastCall = callBy{addr: lbr.External}
			continue
		}
		u.callers = append(u.callers, u.inTwin(fold, shares[0].twin, call))
		u.lastCall = callBy{call, shares[0].twin}
	}
}

func (u *unfolding) inTwin(fold *symtab.Fold, twin int, vaddr uint64) uint64 {
	return u.table.InTwin(fold, max(twin, 0), vaddr)
}

func (u *unfolding) addRanges(x *lbr.Context) {
	// Overlapping ranges are added up first, so that fewer counts are rounded.
	var folds []*symtab.Fold
	folded := make(map[*symtab.Fold]map[lbr.Range]uint64)
	for r, n := range x.Ranges() {
		fold := u.table.FoldAt(r.Start)
		if fold == nil || u.table.FoldAt(r.End) != fold {
			u.result.AddRange(u.callers, r, n)
			continue
		}
		if folded[fold] == nil {
			folded[fold] = make(map[lbr.Range]uint64)
			folds = append(folds, fold)
		}
		folded[fold][r] = n
	}
	for _, fold := range folds {
		shares := u.shares.ofCallee(u.lastCall, fold)
		for r, n := range lbr.Disjoint(maps.All(folded[fold])) {
			shares.divide(n, func(twin int, part uint64) { u.addTwinsRange(fold, twin, r, part) })
		}
	}
}

func (u *unfolding) addTwinsRange(fold *symtab.Fold, twin int, r lbr.Range, n uint64) {
	moved := lbr.Range{Start: u.inTwin(fold, twin, r.Start), End: u.inTwin(fold, twin, r.End)}
	u.result.AddRange(u.callers, moved, n)
	switch {
	case !fold.HasProfile:
	case twin == undecided:
		u.undecided[fold] = sat.Add(u.undecided[fold], weightOf(r, n))
	case !u.table.TwinHasBody(fold, twin):
		u.entryOnly[fold.Names[twin]] = true
	}
}

func weightOf(r lbr.Range, n uint64) uint64 { return sat.Mul(sat.Sub(r.End, r.Start)+1, n) }

func (u *unfolding) addBranch(b lbr.Branch, n uint64) {
	from := u.table.FoldAt(b.From)
	to := u.table.FoldAt(b.To)
	if from == nil && to == nil {
		u.result.AddBranch(u.callers, b, n)
		return
	}
	if u.shares.isRemainder(b, to) {
		return
	}
	shares := allTo(0)
	if from != nil {
		shares = u.shares.ofCallee(u.lastCall, from)
	}
	shares.divide(n, func(twin int, part uint64) {
		moved := b
		if from != nil {
			moved.From = u.inTwin(from, twin, b.From)
		}
		if u.shares.enters(b, to) {
			moved.To = u.inTwin(to, u.shares.callee(callBy{b.From, twin}, to), b.To)
		} else if to == from {
			moved.To = u.inTwin(to, twin, b.To)
		}
		u.result.AddBranch(u.callers, moved, part)
	})
}

func (u *unfolding) report(total *lbr.Context) Folding {
	folding := Folding{EntryOnly: slices.Sorted(maps.Keys(u.entryOnly))}
	for r, n := range lbr.Disjoint(total.Ranges()) {
		folding.Total = sat.Add(folding.Total, weightOf(r, n))
	}
	for fold, weight := range u.undecided {
		folding.Undecided = append(folding.Undecided, UndecidedFold{fold, weight})
	}
	slices.SortFunc(folding.Undecided, func(a, b UndecidedFold) int {
		return cmp.Or(cmp.Compare(b.Weight, a.Weight), cmp.Compare(a.Entry, b.Entry))
	})
	return folding
}
