package sampleprof

import (
	"iter"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/sampleprof/internal/sorted"
)

// A target is how often a location used a callee or a vtable.
type target struct {
	site
	count uint64
}

// targets holds all of a function's callees, or all of its vtables. A nil
// pointer iterates as an empty table.
type targets struct{ sorted.Table[site, target] }

func (ts *targets) add(s site, n uint64) {
	t, _ := ts.Slot(s)
	*t = target{s, sat.Add(t.count, n)}
}

func (ts *targets) all() iter.Seq[target] {
	return func(yield func(target) bool) {
		if ts != nil {
			ts.All()(yield)
		}
	}
}

func (ts *targets) at(loc Location) iter.Seq2[string, uint64] {
	return func(yield func(string, uint64) bool) {
		if ts == nil {
			return
		}
		for t := range ts.From(site{loc: loc}) {
			if t.loc != loc || !yield(t.name, t.count) {
				return
			}
		}
	}
}

func (ts *targets) locations() iter.Seq[Location] {
	return func(yield func(Location) bool) {
		var last Location
		started := false
		for t := range ts.all() {
			if started && t.loc == last {
				continue
			}
			if !yield(t.loc) {
				return
			}
			last = t.loc
			started = true
		}
	}
}

// appendAt appends the targets at loc, in order of name.
func (ts *targets) appendAt(list []target, loc Location) []target {
	for name, count := range ts.at(loc) {
		list = append(list, target{site{loc, name}, count})
	}
	return list
}
