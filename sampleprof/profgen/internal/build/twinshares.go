package build

import (
	"maps"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// undecided stands in place of a twin's index where nothing tells which twin ran. Such
// counts stay with the first.
const undecided = -1

// A share is how often a twin was entered.
type share struct {
	twin  int
	calls uint64
}

// shares divide some counts among the twins of a fold. They are sorted by twin.
type shares []share

func allTo(twin int) shares { return shares{{twin, 1}} }

// divide calls give with each twin's part of n, unless that is 0. The parts add up to n.
func (s shares) divide(n uint64, give func(twin int, part uint64)) {
	var whole, soFar, given uint64
	for _, one := range s {
		whole = sat.Add(whole, one.calls)
	}
	for _, one := range s {
		soFar = sat.Add(soFar, one.calls)
		upTo := n
		if soFar < whole {
			upTo = max(given, (sat.Scale(sat.Mul(n, 2), soFar, whole)+1)/2) // to the nearest
		}
		if upTo > given {
			give(one.twin, upTo-given)
		}
		given = upTo
	}
}

// An entry is a branch that enters a fold.
type entry struct {
	from   uint64
	count  uint64
	isCall bool
}

// A callBy is a call or a jump, with the twin that ran it if it is in a fold.
type callBy struct {
	addr uint64
	twin int
}

type callInto struct {
	callBy
	fold *symtab.Fold
}

// twinShares knows for whom the code of each fold ran.
type twinShares struct {
	table *symtab.Table
	// folds are those that were hit, in a fixed order.
	folds   []*symtab.Fold
	entries map[*symtab.Fold][]entry
	overall map[*symtab.Fold]shares

	callees map[callInto]int
	under   map[callInto]shares
}

// newTwinShares returns nil if no counts are in folded code.
func newTwinShares(table *symtab.Table, total *lbr.Context, isEstimate bool) *twinShares {
	s := &twinShares{table: table, entries: make(map[*symtab.Fold][]entry)}
	for r := range total.Ranges() {
		s.note(table.FoldAt(r.Start))
	}
	for b, n := range total.Branches() {
		fold := table.FoldAt(b.To)
		s.note(fold)
		if s.enters(b, fold) {
			s.entries[fold] = append(s.entries[fold], entry{b.From, n, s.isCall(b.From)})
		}
	}
	if len(s.folds) == 0 {
		return nil
	}
	if isEstimate {
		s.dropRemainders()
	}
	s.callees = make(map[callInto]int)
	s.under = make(map[callInto]shares)
	s.solve()
	return s
}

func (s *twinShares) note(fold *symtab.Fold) {
	if _, known := s.entries[fold]; fold != nil && !known {
		s.entries[fold] = nil
		s.folds = append(s.folds, fold)
	}
}

// dropRemainders forgets the few entries that an estimate has beyond a fold's calls. They are
// its error, and would give a twin that never ran a count.
func (s *twinShares) dropRemainders() {
	const toleratedError = 10 // one part in so many
	for fold, entries := range s.entries {
		var all uint64
		for _, e := range entries {
			all = sat.Add(all, e.count)
		}
		s.entries[fold] = slices.DeleteFunc(entries, func(e entry) bool {
			return e.from == lbr.External && e.count < all && e.count <= max(all/toleratedError, 1)
		})
	}
}

// isRemainder reports whether a branch into a fold is one that dropRemainders has forgotten.
func (s *twinShares) isRemainder(b lbr.Branch, fold *symtab.Fold) bool {
	isExternal := func(e entry) bool { return e.from == lbr.External }
	return b.From == lbr.External && s.enters(b, fold) && !slices.ContainsFunc(s.entries[fold], isExternal)
}

// enters reports whether a branch enters a fold, which may be nil. A loop can start at the entry too.
func (s *twinShares) enters(b lbr.Branch, fold *symtab.Fold) bool {
	return fold != nil && b.To == fold.Entry && (s.table.FoldAt(b.From) != fold || s.isCall(b.From))
}

func (s *twinShares) isCall(vaddr uint64) bool {
	kind := s.table.InstAt(vaddr).Kind
	return kind == elfload.Call || kind == elfload.IndirectCall
}

// solve finds the overall shares. Twins call twins, so each round takes them one call deeper.
func (s *twinShares) solve() {
	const maxRounds = 32
	s.overall = make(map[*symtab.Fold]shares)
	for range maxRounds {
		isStable := true
		for _, fold := range s.folds {
			next := s.weigh(fold, s.entries[fold], s.soFar)
			if s.isRecursive(fold) {
				next = mean(next, s.overall[fold]) // Twins that call each other would swap their shares.
			}
			isStable = isStable && slices.Equal(next, s.overall[fold])
			s.overall[fold] = next
		}
		if isStable || !s.table.OK() {
			return
		}
	}
}

func (s *twinShares) isRecursive(fold *symtab.Fold) bool {
	return slices.ContainsFunc(s.entries[fold], func(e entry) bool { return s.table.FoldAt(e.from) == fold })
}

// soFar returns a fold's shares while they are being solved: none, if they are yet to come.
func (s *twinShares) soFar(fold *symtab.Fold) shares {
	if len(s.entries[fold]) == 0 {
		return allTo(undecided)
	}
	return s.overall[fold]
}

// of returns a fold's overall shares.
func (s *twinShares) of(fold *symtab.Fold) shares {
	if len(s.overall[fold]) == 0 {
		return allTo(undecided)
	}
	return s.overall[fold]
}

// weigh returns the shares that some entries give. ofCaller gives those of the folds that they come from.
func (s *twinShares) weigh(fold *symtab.Fold, entries []entry, ofCaller func(*symtab.Fold) shares) shares {
	calls := make(map[int]uint64)
	for _, e := range entries {
		callers := allTo(0)
		if outer := s.table.FoldAt(e.from); outer != nil {
			callers = ofCaller(outer)
		}
		callers.divide(e.count, func(caller int, n uint64) {
			twin := s.callee(callBy{e.from, caller}, fold)
			calls[twin] = sat.Add(calls[twin], n)
		})
	}
	return sharesOf(calls)
}

func sharesOf(calls map[int]uint64) shares {
	var all shares
	for _, twin := range slices.Sorted(maps.Keys(calls)) {
		all = append(all, share{twin, calls[twin]})
	}
	return all
}

func mean(a, b shares) shares {
	calls := make(map[int]uint64)
	for _, one := range slices.Concat(a, b) {
		calls[one.twin] = sat.Add(calls[one.twin], one.calls-one.calls/2)
	}
	return sharesOf(calls)
}

// callee returns the twin that a call or a jump enters.
func (s *twinShares) callee(call callBy, fold *symtab.Fold) int {
	key := callInto{call, fold}
	twin, known := s.callees[key]
	if known {
		return twin
	}
	twin, isNamed := s.table.TwinCalled(fold, call.addr, max(call.twin, 0))
	switch {
	case s.table.FoldAt(call.addr) == fold && (!isNamed || call.twin == undecided):
		twin = call.twin
	case !isNamed, twin == 0 && fold.Merged:
		twin = undecided
	}
	s.callees[key] = twin
	return twin
}

// ofCallee returns the shares of a fold that comes next after a call in a context. The
// call is External if the context has none.
func (s *twinShares) ofCallee(call callBy, fold *symtab.Fold) shares {
	if call.addr == lbr.External {
		return s.of(fold)
	}
	key := callInto{call, fold}
	if s.under[key] == nil {
		s.under[key] = s.findShares(call, fold)
	}
	return s.under[key]
}

func (s *twinShares) findShares(call callBy, fold *symtab.Fold) shares {
	target := s.table.InstAt(call.addr).Target
	entries := s.entries[fold]
	if target == fold.Entry || slices.ContainsFunc(entries, func(e entry) bool { return e.from == call.addr }) {
		return allTo(s.callee(call, fold))
	}
	// The call went elsewhere, and tail calls led on.
	jumps := slices.DeleteFunc(slices.Clone(entries), func(e entry) bool { return e.isCall })
	first := s.table.FunctionAt(target)
	fromFirst := slices.DeleteFunc(slices.Clone(jumps), func(e entry) bool {
		return first == nil || s.table.FunctionAt(e.from) != first
	})
	var found shares
	if len(fromFirst) > 0 {
		found = s.weigh(fold, fromFirst, func(outer *symtab.Fold) shares { return allTo(s.callee(call, outer)) })
	} else {
		found = s.weigh(fold, jumps, s.of)
	}
	if len(found) == 0 {
		return s.of(fold)
	}
	return found
}
