package gccbuild

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/internal/symname"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/internal/gcc"
)

// This file places the counts of inlined functions where GCC will find them. It gives an
// inlinee's counts only to a call that it inlines before it annotates. It inlines small
// functions anyway, and others if the profile has the inlinee under its symbol.
//
//	inlined function             trouble                                 remedy
//	header of a split function   GCC would inline the whole function     a call
//	constructor, for GCC 16      it wants the names C2 and C4 at once    a call
//	promoted target, for GCC 16  it promotes one of the others instead   a call
//	constructor, before 16       it is annotated as C4, but called as C2 a copy at the top level
//	static, in C++, before 16    the debug information has no symbol     a copy at the top level

// addInlinee adds to f one of the inlinees of its node.
func (a *adder) addInlinee(f *sampleprof.Function, caller *node, call inlinedCall) {
	fn := call.callee
	name := a.name(fn)
	if fn.isStructor {
		name = a.release.Lookup(fn.described)
	}
	isPromoted := caller.lines[call.at] != nil && len(caller.lines[call.at].indirect) > 0
	switch {
	case a.isSplit[fn.entry()], a.release >= gcc.WithVersion3 && (fn.baseVariant != "" || isPromoted):
		a.addAsCall(f, caller, call)
	case a.needsCopy[fn]:
		samples, _ := a.addToTopLevel(caller.inlinees[call])
		_ = f.AddInlinee(call.at.Location, name).Merge(samples, 1) // Only checksums can fail it.
	default:
		a.add(f.AddInlinee(call.at.Location, name), caller.inlinees[call])
	}
}

// addAsCall adds an inlinee to its function, and the calls of that to f.
func (a *adder) addAsCall(f *sampleprof.Function, caller *node, call inlinedCall) {
	samples, entries := a.addToTopLevel(caller.inlinees[call])
	own := caller.lines[call.at]
	if own == nil {
		own = new(line)
	}
	f.AddSamples(call.at.Location, sat.Sub(entries, own.count))
	if entries > 0 && own.canList(entries) {
		f.AddCall(call.at.Location, samples.Name(), entries)
	}
}

// addToTopLevel adds an inlinee to its function, and returns what it added and how often that began.
func (a *adder) addToTopLevel(inlinee *node) (samples *sampleprof.Function, entries uint64) {
	samples = sampleprof.NewFunction(a.name(inlinee.fn))
	a.add(samples, inlinee)
	samples.RecomputeTotal()
	entries = samples.EntryEstimate()
	if !a.isSplit[inlinee.fn.entry()] { // A part that was inlined again begins a second time.
		entries = max(entries, inlinee.entries)
	}
	if samples.Total > 0 {
		top := a.profile.AddFunction(samples.Name())
		top.Head = sat.Add(top.Head, entries)
		_ = top.Merge(samples, 1) // Only checksums can fail it.
	}
	return samples, entries
}

// findCopies returns the inlined functions that GCC, before 16, would leave without any counts
// if it does not inline them early. At the top level it finds one by its name in the source too.
// The value is false for those that can have no copy, since other functions would take it.
func (b *builder) findCopies(namesakes map[string][]elfload.Symbol) map[*function]bool {
	places := make(map[string]place)
	hasBody := make(map[string]bool)
	isShared := make(map[string]bool)
	for _, fn := range b.functions {
		name := b.release.Lookup(fn.entry().Name)
		at := fn.place()
		other, isKnown := places[name]
		hasBody[name] = hasBody[name] || fn.symbol != ""
		isShared[name] = isShared[name] || isKnown && other != at
		places[name] = at
	}
	copies := make(map[*function]bool)
	var visit func(*node)
	visit = func(n *node) {
		const leastLines = 3 // A shorter function is inlined early for its size.
		name := b.release.Lookup(n.fn.entry().Name)
		isLarge := len(n.lines)+len(n.inlinees) >= leastLines
		lacksSymbol := n.fn.baseVariant != "" || b.hasOnlySourceName(n.fn)
		hasEntry := n.fn.symbol != "" || hasBody[name] && !isShared[name]
		if isLarge && lacksSymbol && !hasEntry {
			isOther := func(sym elfload.Symbol) bool { return b.isOther(sym, n.fn) }
			isOperator := strings.HasPrefix(name, "operator") // such as that of every lambda
			copies[n.fn] = !isShared[name] && !isOperator && !slices.ContainsFunc(namesakes[name], isOther)
		}
		for _, inlinee := range n.inlinees {
			visit(inlinee)
		}
	}
	for _, body := range b.bodies {
		if body.isCPlusPlus() {
			visit(body.root)
		}
	}
	return copies
}

// noteOnMissingCopies returns a note if the inlinees that can have no copy hold many samples.
func (a *adder) noteOnMissingCopies(bodies []*body) []string {
	var all, atRisk uint64
	byName := make(map[string]uint64)
	var visit func(n *node, lost string)
	visit = func(n *node, lost string) {
		if hasCopy, needsOne := a.needsCopy[n.fn]; needsOne && !hasCopy {
			lost = a.name(n.fn)
		}
		for _, l := range n.lines {
			all = sat.Add(all, l.count)
			if lost != "" {
				atRisk = sat.Add(atRisk, l.count)
				byName[lost] = sat.Add(byName[lost], l.count)
			}
		}
		for _, inlinee := range n.inlinees {
			visit(inlinee, lost)
		}
	}
	for _, body := range bodies {
		visit(body.root, "")
	}
	const notablePercent = 1
	percent := 100 * float64(atRisk) / float64(max(all, 1))
	if percent < notablePercent {
		return nil
	}
	hottest := slices.MaxFunc(slices.Sorted(maps.Keys(byName)), func(x, y string) int {
		return cmp.Compare(byName[x], byName[y])
	})
	return []string{fmt.Sprintf("%.0f%% of the samples are in inlined lambdas or local functions, such as %s, that "+
		"GCC %d knows only by a name which others share; it loses the counts of those that it does not inline "+
		"early, unless they are marked always_inline or noinline", percent, hottest, a.release)}
}

// hasOnlySourceName reports whether a function of C++ is known by a plain name, which is
// no symbol of the binary.
func (b *builder) hasOnlySourceName(fn *function) bool {
	if symname.IsMangled(fn.described) {
		return false
	}
	file := b.table.File()
	if file == nil {
		return false
	}
	_, isSymbol := file.Symbol(fn.described)
	return !isSymbol
}

// isCPlusPlus goes by the name where link-time optimization has hidden the language.
func (body *body) isCPlusPlus() bool {
	return strings.HasPrefix(body.producer, "GNU C++") || symname.IsMangled(body.symbol.Func)
}
