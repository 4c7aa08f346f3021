package groundtruth_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/groundtruth"
	"github.com/pgokit/pgokit/lbr"
)

// An item is a range, a branch or a bridge.
type item struct {
	kind string
	a, b uint64
}

// An event is one execution of an item.
type event struct {
	item
	callers []uint64 // a true event has all of them; see context
	// inDoubt says that an abrupt or unclear branch lies between it and the sample.
	inDoubt bool
}

// context returns the callers inside the innermost external frame.
func (e event) context() []uint64 { return afterLast(e.callers, lbr.External) }

func afterLast(s []uint64, mark uint64) []uint64 {
	for i, v := range slices.Backward(s) {
		if v == mark {
			return s[i+1:]
		}
	}
	return s
}

// truth returns what ran in the binary during some hops.
func truth(hops []groundtruth.Hop) []event {
	var events []event
	var newer lbr.Branch // the next that touches the binary
	inDoubt := false
	for _, h := range slices.Backward(hops) {
		add := func(kind string, a, b uint64, callers []uint64) {
			events = append(events, event{item{kind, a, b}, callers, inDoubt})
		}
		inDoubt = inDoubt || h.Abrupt || h.Unclear
		switch b := h.Counted; {
		case b.From == lbr.External && b.To == lbr.External:
			continue
		case b.From == lbr.External:
			add("branch", b.From, b.To, nil)
		case b.To != lbr.External:
			add("branch", b.From, b.To, h.Callers)
		case newer.From == lbr.External && !h.IsReturn:
			add("bridge", b.From, newer.To, h.Callers)
		}
		newer = h.Counted
	}
	inDoubt = false
	for i := len(hops) - 1; i > 0; i-- {
		inDoubt = inDoubt || hops[i].Abrupt || hops[i].Unclear
		if start, end := hops[i-1].Counted.To, hops[i].Counted.From; start != lbr.External {
			events = append(events, event{item{"range", start, end}, hops[i].Callers, inDoubt})
		}
	}
	return events
}

// eventsOf lists what was counted.
func eventsOf(counts *lbr.Counts) []event {
	var events []event
	for x := range counts.Contexts() {
		add := func(kind string, a, b, n uint64) {
			events = append(events, slices.Repeat([]event{{item: item{kind, a, b}, callers: x.Callers()}}, int(n))...)
		}
		for r, n := range x.Ranges() {
			add("range", r.Start, r.End, n)
		}
		for b, n := range x.Branches() {
			add("branch", b.From, b.To, n)
		}
		for b, n := range x.Bridges() {
			add("bridge", b.From, b.To, n)
		}
	}
	return events
}

// tally adds up events, whatever their contexts.
func tally(events []event) map[item]int {
	counts := make(map[item]int)
	for _, e := range events {
		counts[e.item]++
	}
	return counts
}

// unmatched pairs each counted event with a true one that has its context or,
// if that is in doubt, one that ends in its context. It returns the rest.
func unmatched(got, want []event) (extra, missing []event) {
	got = slices.Clone(got)
	var inDoubt []event
	for _, w := range want {
		if w.inDoubt {
			inDoubt = append(inDoubt, w)
			continue
		}
		found := takeFirst(&got, func(g event) bool { return g.item == w.item && slices.Equal(g.callers, w.context()) })
		if !found {
			missing = append(missing, w)
		}
	}
	// A longer context fits fewer true ones, so it chooses first.
	slices.SortStableFunc(got, func(a, b event) int { return cmp.Compare(len(b.callers), len(a.callers)) })
	for _, g := range got {
		if !takeFirst(&inDoubt, func(w event) bool { return g.item == w.item && hasSuffix(w.callers, g.callers) }) {
			extra = append(extra, g)
		}
	}
	return extra, append(missing, inDoubt...)
}

// invented returns the counted events whose callers are not, in their order,
// among those of a true one.
func invented(got, want []event) []event {
	return slices.DeleteFunc(slices.Clone(got), func(g event) bool {
		return slices.ContainsFunc(want, func(w event) bool {
			return g.item == w.item && isSubsequence(g.callers, w.callers)
		})
	})
}

func isSubsequence(part, whole []uint64) bool {
	for _, v := range whole {
		if len(part) > 0 && part[0] == v {
			part = part[1:]
		}
	}
	return len(part) == 0
}

func takeFirst(events *[]event, fits func(event) bool) bool {
	i := slices.IndexFunc(*events, fits)
	if i >= 0 {
		*events = slices.Delete(*events, i, i+1)
	}
	return i >= 0
}

func hasSuffix(s, suffix []uint64) bool {
	return len(suffix) <= len(s) && slices.Equal(s[len(s)-len(suffix):], suffix)
}

// named returns an event by the names of functions, as "[main f] range g g".
func (r run) named(e event) string {
	var callers []string
	for _, call := range e.context() {
		callers = append(callers, r.FuncName(call))
	}
	return fmt.Sprintf("%v %s %s %s", callers, e.kind, r.FuncName(e.a), r.FuncName(e.b))
}

func (r run) describe(events []event) string {
	var text strings.Builder
	for _, e := range events {
		fmt.Fprintf(&text, "\t%s (%x %x %x)\n", r.named(e), e.callers, e.a, e.b)
	}
	return text.String()
}
