package lbr

import (
	"cmp"
	"maps"
	"slices"
	"sort"

	"github.com/pgokit/pgokit/internal/sat"
)

// A kind tells the items apart. Stored counts have its values.
type kind uint8

const (
	rangeKind kind = iota
	branchKind
	bridgeKind

	// These belong to no context.
	borderKind       // a branch that leaves the binary, or has an end in a stub
	mispredictedKind // see [TakenBranch]
	newestKind

	numKinds
)

func (k kind) isDetail() bool { return k >= borderKind }

// An item is something that is counted, such as a range or a branch.
type item struct {
	kind kind
	a, b uint64
}

func compareItems(p, q item) int {
	switch {
	case p.kind != q.kind:
		return cmp.Compare(p.kind, q.kind)
	case p.a != q.a:
		return cmp.Compare(p.a, q.a)
	}
	return cmp.Compare(p.b, q.b)
}

// An entry is an item with its count.
type entry struct {
	item
	count uint64
}

// itemCounts are the counts of one context. Most are made at once and then only
// read, in order, and most are of a handful of items. So they are a sorted slice,
// and a map takes only what is added out of order. The zero value is empty.
type itemCounts struct {
	// sorted may grow, but its entries never change. So copies can share them, and a
	// loop over them may add counts.
	sorted []entry
	later  map[item]uint64 // to be added to sorted
}

// smallPart is how many times smaller than a sorted list another must be, for it to
// be cheaper to look up each of its elements than to make a new list of both.
const smallPart = 8

func (t *itemCounts) isEmpty() bool { return len(t.sorted) == 0 && len(t.later) == 0 }

// add adds n to an item's count.
func (t *itemCounts) add(it item, n uint64) {
	isLast := len(t.sorted) == 0 || compareItems(t.sorted[len(t.sorted)-1].item, it) < 0
	if isLast && len(t.later) == 0 {
		t.sorted = append(t.sorted, entry{it, n})
	} else {
		t.addOften(it, n)
	}
}

// addOften is add for an item that is likely to come again, which then allocates
// nothing. It reports whether the item is new.
func (t *itemCounts) addOften(it item, n uint64) (isNew bool) {
	if t.later == nil {
		t.later = make(map[item]uint64)
	}
	old, wasAdded := t.later[it]
	t.later[it] = sat.Add(old, n)
	if wasAdded {
		return false
	}
	_, isSorted := t.search(it)
	return !isSorted
}

func (t *itemCounts) search(it item) (int, bool) {
	return slices.BinarySearchFunc(t.sorted, it, func(e entry, it item) int { return compareItems(e.item, it) })
}

// countOf returns the count of an item, which is 0 if it is not there.
func (t *itemCounts) countOf(it item) uint64 {
	n := t.later[it]
	if i, ok := t.search(it); ok {
		n = sat.Add(n, t.sorted[i].count)
	}
	return n
}

// all returns the entries in order. The caller must not change them.
func (t *itemCounts) all() []entry {
	if len(t.later) == 0 {
		return slices.Clip(t.sorted)
	}
	later := make([]entry, 0, len(t.later))
	for it, n := range t.later {
		later = append(later, entry{it, n})
	}
	return addEntries(t.sorted, sortEntries(later))
}

// ofKind returns those of [itemCounts.all] that are of one kind.
func (t *itemCounts) ofKind(k kind) []entry {
	entries := t.all()
	start := sort.Search(len(entries), func(i int) bool { return entries[i].kind >= k })
	end := sort.Search(len(entries), func(i int) bool { return entries[i].kind > k })
	return entries[start:end]
}

// clone returns equal counts, which may share the entries.
func (t *itemCounts) clone() itemCounts { return itemCounts{sorted: t.all()} }

// addAll adds the counts of other, and keeps none of its memory. The entries of all
// contexts of a snapshot lie in one slice, which any one of them would keep alive.
func (t *itemCounts) addAll(other *itemCounts) {
	more := other.all()
	switch {
	case t.isEmpty():
		t.sorted = slices.Clone(more)
	case len(more)*smallPart >= len(t.sorted)+len(t.later):
		*t = itemCounts{sorted: addEntries(t.all(), more)}
	default:
		for _, e := range more {
			t.add(e.item, e.count)
		}
	}
}

// sum returns the sum of all counts.
func (t *itemCounts) sum() uint64 {
	sum := sat.Sum(maps.All(t.later))
	for _, e := range t.sorted {
		sum = sat.Add(sum, e.count)
	}
	return sum
}

// sortEntries sorts entries in place, and adds up those of one item.
func sortEntries(entries []entry) []entry {
	slices.SortFunc(entries, func(p, q entry) int { return compareItems(p.item, q.item) })
	distinct := entries[:0]
	for _, e := range entries {
		if last := len(distinct) - 1; last >= 0 && distinct[last].item == e.item {
			distinct[last].count = sat.Add(distinct[last].count, e.count)
		} else {
			distinct = append(distinct, e)
		}
	}
	return slices.Clip(distinct)
}

// addEntries returns the sum of two sorted lists, and changes neither.
func addEntries(p, q []entry) []entry {
	if len(p) == 0 {
		return slices.Clip(q)
	}
	sum := make([]entry, 0, max(len(p), len(q))+min(len(p), len(q))/2)
	for len(p) > 0 && len(q) > 0 {
		switch order := compareItems(p[0].item, q[0].item); {
		case order < 0:
			sum = append(sum, p[0])
			p = p[1:]
		case order > 0:
			sum = append(sum, q[0])
			q = q[1:]
		default:
			sum = append(sum, entry{p[0].item, sat.Add(p[0].count, q[0].count)})
			p = p[1:]
			q = q[1:]
		}
	}
	sum = append(sum, p...)
	return append(sum, q...)
}

// sumOf returns the sum of the items of some contexts.
func sumOf(contexts []*Context) itemCounts {
	if len(contexts) == 0 {
		return itemCounts{}
	}
	if len(contexts) <= smallPart {
		sum := contexts[0].items.clone()
		for _, x := range contexts[1:] {
			sum.addAll(&x.items)
		}
		return sum
	}
	// A table has no key of two zeros, so such items are added up apart.
	var sums [numKinds]table[uint64]
	var zeros itemCounts
	for _, x := range contexts {
		for _, e := range x.items.all() {
			if e.a|e.b == 0 {
				zeros.add(e.item, e.count)
				continue
			}
			n, _ := sums[e.kind].at(e.a, e.b)
			*n = sat.Add(*n, e.count)
		}
	}
	size := 0
	for k := range sums {
		size += sums[k].used
	}
	entries := slices.Grow(zeros.all(), size)
	for k := range numKinds {
		for s := range sums[k].all() {
			entries = append(entries, entry{item{k, s.a, s.b}, s.value})
		}
	}
	return itemCounts{sorted: sortEntries(entries)}
}
