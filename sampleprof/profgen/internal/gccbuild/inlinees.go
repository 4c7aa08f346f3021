package gccbuild

import (
	"strings"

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
		samples := a.addToTopLevel(caller.inlinees[call])
		_ = f.AddInlinee(call.at.Location, name).Merge(samples, 1) // Only checksums can fail it.
	default:
		a.add(f.AddInlinee(call.at.Location, name), caller.inlinees[call])
	}
}

// addAsCall adds an inlinee to its function, and the calls of that to f.
func (a *adder) addAsCall(f *sampleprof.Function, caller *node, call inlinedCall) {
	samples := a.addToTopLevel(caller.inlinees[call])
	entries := samples.EntryEstimate()
	own := caller.lines[call.at]
	if own == nil {
		own = new(line)
	}
	f.AddSamples(call.at.Location, sat.Sub(entries, own.count))
	if entries > 0 && own.canList(entries) {
		f.AddCall(call.at.Location, samples.Name(), entries)
	}
}

// addToTopLevel adds an inlinee to its function, and returns what it added.
func (a *adder) addToTopLevel(inlinee *node) *sampleprof.Function {
	samples := sampleprof.NewFunction(a.name(inlinee.fn))
	a.add(samples, inlinee)
	samples.RecomputeTotal()
	if samples.Total > 0 {
		top := a.profile.AddFunction(samples.Name())
		top.Head = sat.Add(top.Head, samples.EntryEstimate())
		_ = top.Merge(samples, 1) // Only checksums can fail it.
	}
	return samples
}

// findCopies returns the inlined functions that GCC, before 16, would leave without any counts
// if it does not inline them early. At the top level it finds one by its name in the source too.
func (b *builder) findCopies() map[*function]bool {
	places := make(map[string]place)
	isTaken := make(map[string]bool) // by a function with a body, or by several
	for _, fn := range b.functions {
		name := b.release.Lookup(fn.entry().Name)
		at := fn.place()
		other, isKnown := places[name]
		isTaken[name] = isTaken[name] || fn.symbol != "" || isKnown && other != at
		places[name] = at
	}
	copies := make(map[*function]bool)
	var visit func(*node)
	visit = func(n *node) {
		const leastLines = 3 // A shorter function is inlined early for its size.
		isLarge := len(n.lines)+len(n.inlinees) >= leastLines
		lacksSymbol := n.fn.baseVariant != "" || b.hasOnlySourceName(n.fn)
		if isLarge && lacksSymbol && !isTaken[b.release.Lookup(n.fn.entry().Name)] {
			copies[n.fn] = true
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

// hasOnlySourceName reports whether a function of C++ is known by a plain name, which is
// neither a symbol of the binary nor that of every lambda.
func (b *builder) hasOnlySourceName(fn *function) bool {
	if symname.IsMangled(fn.described) || strings.HasPrefix(fn.described, "operator") {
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
