package unfold

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/sampleprof/internal/callstacks"
	"github.com/pgokit/pgokit/sampleprof/internal/symtab"
)

// undecided stands in place of a twin's index where nothing tells which twin ran. Such
// counts stay with the first.
const undecided = -1

// A share is how often a twin was entered, or how long it ran.
type share struct {
	twin   int
	weight uint64
}

// shares divide some counts among the twins of a fold. They are sorted by twin.
type shares []share

func allTo(twin int) shares { return shares{{twin, 1}} }

// divide calls give with each twin's part of n, unless that is 0. The parts add up to n.
func (s shares) divide(n uint64, give func(twin int, part uint64)) {
	var whole, soFar, given uint64
	for _, one := range s {
		whole = sat.Add(whole, one.weight)
	}
	for _, one := range s {
		soFar = sat.Add(soFar, one.weight)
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

// hasSeveral reports whether the shares are of more than one twin.
func (s shares) hasSeveral() bool { return len(s) > 1 && s[len(s)-1].twin > 0 }

// greatest returns the twin that has the greatest share.
func (s shares) greatest() int {
	return slices.MaxFunc(s, func(a, b share) int { return cmp.Compare(a.weight, b.weight) }).twin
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
	// overall goes by the entries, and byTime by the samples that call stacks have
	// under them. The latter lacks the folds of which the stacks tell too little.
	overall, byTime map[*symtab.Fold]shares
	// remainders are the entries that an estimate has, and that are not believed.
	remainders map[*symtab.Fold][]entry

	callees map[callInto]int
	under   map[callInto]shares
}

func emptyShares(table *symtab.Table) *twinShares {
	return &twinShares{
		table:      table,
		entries:    make(map[*symtab.Fold][]entry),
		remainders: make(map[*symtab.Fold][]entry),
		callees:    make(map[callInto]int),
		under:      make(map[callInto]shares),
	}
}

// newTwinShares returns nil if no counts are in folded code. The survey is as for [New].
func newTwinShares(table *symtab.Table, total *lbr.Context, survey *callstacks.Survey) *twinShares {
	s := emptyShares(table)
	for r := range total.Ranges() {
		s.note(table.FoldAt(r.Start))
	}
	for b, n := range total.Branches() {
		s.addBranch(b, n)
	}
	if len(s.folds) == 0 {
		return nil
	}
	if survey != nil {
		calls := survey.Calls()
		s.byTime = sharesByTime(table, calls)
		s.dropRemainders(witnessedCalls(survey, calls))
	}
	s.solve()
	return s
}

func (s *twinShares) addBranch(b lbr.Branch, n uint64) {
	fold := s.table.FoldAt(b.To)
	s.note(fold)
	if s.enters(b, fold) {
		s.entries[fold] = append(s.entries[fold], entry{b.From, n, s.isCall(b.From)})
	}
}

func (s *twinShares) note(fold *symtab.Fold) {
	if _, known := s.entries[fold]; fold != nil && !known {
		s.entries[fold] = nil
		s.folds = append(s.folds, fold)
	}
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
	if timed := s.byTime[fold]; timed != nil {
		return timed
	}
	if len(s.entries[fold]) == 0 {
		return allTo(undecided)
	}
	return s.overall[fold]
}

// of returns a fold's shares where no context tells more.
func (s *twinShares) of(fold *symtab.Fold) shares {
	if timed := s.byTime[fold]; timed != nil {
		return timed
	}
	return s.byCalls(fold)
}

func (s *twinShares) byCalls(fold *symtab.Fold) shares {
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
		calls[one.twin] = sat.Add(calls[one.twin], one.weight-one.weight/2)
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
