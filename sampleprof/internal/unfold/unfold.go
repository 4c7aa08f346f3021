// Package unfold divides the counts in code that several functions share, after identical
// code folding, among those twins. It moves each twin's part to the copy of the code that
// package symtab has for that twin, and says what it had to leave in doubt.
//
// Both lld and gold leave a twin's source lines in the line table, but lld discards two
// other things. It removes the addresses from a twin's inlined calls, which are therefore
// placed by their lines and by the inlined calls of the function that was kept. An
// instruction whose place remains in doubt is left out. It also drops a twin's pseudo
// probes. The twin gets those of the function that was kept, if the two have the same
// checksum and their blocks are in the same order in the source. Inlined calls that left no
// instruction are then missing, which lowers the twin's total count.
package unfold

import (
	"iter"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/callstacks"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// Hits reports whether any counts are in folded code.
func Hits(table *symtab.Table, total *lbr.Context) bool {
	return newTwinShares(table, total, nil) != nil
}

// An Unfolder knows for whom the folded code of a program ran. A nil one is that of a
// program in which none did.
type Unfolder struct {
	// KeepsStacks takes a caller that may be one of several twins for the likeliest.
	// Otherwise it cuts the context.
	KeepsStacks bool

	table  *symtab.Table
	shares *twinShares
}

// New returns an Unfolder for counts of executions whose sum is total, or nil if none are
// in folded code. If they were made from time samples, survey is of those; otherwise it is nil.
func New(table *symtab.Table, total *lbr.Context, survey *callstacks.Survey) *Unfolder {
	shares := newTwinShares(table, total, survey)
	if shares == nil {
		return nil
	}
	return &Unfolder{table: table, shares: shares}
}

// An unfolding is one pass over some counts.
type unfolding struct {
	*Unfolder
	result *lbr.Counts
	doubts *doubts

	// The context at hand: its calls in the copies, and the last of them as it really is.
	callers  []uint64
	lastCall callBy
}

// Counts returns the counts of some contexts with each twin's in its own copy of the
// code, and notes on what is in doubt. The Unfolder must not be nil.
func (u *Unfolder) Counts(contexts iter.Seq[*lbr.Context]) (_ *lbr.Counts, notes []string) {
	pass := &unfolding{Unfolder: u, result: new(lbr.Counts), doubts: newDoubts(u.shares)}
	for x := range contexts {
		if !u.table.OK() {
			break
		}
		pass.enter(x.Callers())
		pass.addRanges(x)
		for branch, n := range x.Branches() {
			pass.addBranch(branch, n)
		}
	}
	return pass.result, pass.doubts.notes()
}

// Stacks is like [Unfolder.Counts] for time samples, which it gives to visit. A nil
// Unfolder gives them as they are.
func (u *Unfolder) Stacks(stacks iter.Seq[callstacks.Stack], visit func(callstacks.Stack)) (notes []string) {
	if u == nil {
		for stack := range stacks {
			visit(stack)
		}
		return nil
	}
	pass := &unfolding{Unfolder: u, doubts: newDoubts(u.shares)}
	var calls []uint64
	var callers []*symtab.Site
	for stack := range stacks {
		calls = calls[:0]
		for _, call := range stack.Callers {
			calls = append(calls, call.Addr)
		}
		pass.enter(calls)
		callers = callers[:0]
		for _, call := range pass.callers {
			callers = append(callers, u.table.Site(call))
		}
		stack.Callers = callers
		pass.divideStack(stack, visit)
	}
	return pass.doubts.notes()
}

func (u *unfolding) divideStack(stack callstacks.Stack, visit func(callstacks.Stack)) {
	u.doubts.total = sat.Add(u.doubts.total, stack.Weight)
	vaddr := stack.Leaf.Addr
	fold := u.table.FoldAt(vaddr)
	if fold == nil {
		visit(stack)
		return
	}
	shares := u.shares.ofCallee(u.lastCall, fold)
	u.doubts.add(fold, shares, u.lastCall, stack.Weight)
	shares.divide(stack.Weight, func(twin int, part uint64) {
		stack.Leaf = u.table.Site(u.inTwin(fold, twin, vaddr))
		stack.Weight = part
		visit(stack)
	})
}

// enter starts on a context.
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
			if u.KeepsStacks {
				u.callers = append(u.callers, u.inTwin(fold, shares.greatest(), call))
			} else {
				u.callers = u.callers[:0]
			}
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
		u.doubts.total = sat.Add(u.doubts.total, weightOf(r, n))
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
		u.addFoldsRanges(fold, folded[fold])
	}
}

func (u *unfolding) addFoldsRanges(fold *symtab.Fold, ranges map[lbr.Range]uint64) {
	ofBody := u.shares.ofCallee(u.lastCall, fold)
	hottest := slices.Max(slices.Collect(maps.Values(ranges)))
	for r, n := range lbr.Disjoint(maps.All(ranges)) {
		shares := ofBody
		// Time that goes into a loop says little of how often the way to it was taken.
		leadsToLoop := r.Start == fold.Entry && n < hottest/2
		if leadsToLoop && u.shares.byTime[fold] != nil {
			shares = u.shares.byCalls(fold)
		}
		u.doubts.add(fold, shares, u.lastCall, weightOf(r, n))
		shares.divide(n, func(twin int, part uint64) {
			moved := lbr.Range{Start: u.inTwin(fold, twin, r.Start), End: u.inTwin(fold, twin, r.End)}
			u.result.AddRange(u.callers, moved, part)
		})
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
