package gccbuild

import (
	"maps"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/internal/gcc"
)

// An adder adds bodies to a profile.
type adder struct {
	release  gcc.Release
	profile  *sampleprof.Profile
	distinct map[gcc.Entry]string // the names of functions that go by their files
	isSplit  map[gcc.Entry]bool   // the functions of which a part ran
}

// sum returns the profile, and in order the names that several functions share in it.
func (b *builder) sum() (_ *sampleprof.Profile, joined []string) {
	a := &adder{
		release: b.release,
		profile: &sampleprof.Profile{GCCRelease: int(b.release)},
		isSplit: make(map[gcc.Entry]bool),
	}
	for _, body := range b.bodies {
		if body.symbol.IsPart {
			a.isSplit[body.root.fn.entry()] = true
		}
	}
	if b.release.UsesFiles() {
		a.nameByFiles(b)
	}
	for _, body := range b.bodies {
		f := a.profile.AddFunction(a.name(body.root.fn))
		f.Head = sat.Add(f.Head, body.head)
		a.add(f, body.root)
	}
	for f := range a.profile.Functions() {
		f.RecomputeTotal()
		// GCC 11 and 12 take a function without entries to be dead, however hot its loops.
		f.Head = max(f.Head, min(f.Total, 1))
	}
	return a.profile, a.joined(b.bodies)
}

// nameByFiles gives the profile a source file for each name that a body has. A function that
// is only inlined needs none, since its caller tells which it is.
func (a *adder) nameByFiles(b *builder) {
	hasBody := make(map[string]bool)
	for _, body := range b.bodies {
		hasBody[body.root.fn.entry().Name] = true
	}
	var entries []gcc.Entry
	for _, fn := range b.functions {
		if hasBody[fn.entry().Name] {
			entries = append(entries, fn.entry())
		}
	}
	a.distinct = gcc.Distinguish(entries)
	for entry, name := range a.distinct {
		if entry.File != "" {
			a.profile.SetSourceFile(name, entry.File)
		}
	}
}

func (a *adder) name(fn *function) string {
	entry := fn.entry()
	if name, ok := a.distinct[entry]; ok {
		return name
	}
	return a.release.Lookup(entry.Name)
}

// add adds the lines, calls and inlinees of a node to f.
func (a *adder) add(f *sampleprof.Function, n *node) {
	for at, l := range n.lines {
		f.AddSamples(at.Location, max(l.count, a.addCalls(f, at.Location, l)))
	}
	for call, inlinee := range n.inlinees {
		if a.isSplit[call.callee.entry()] {
			a.addAsCall(f, n, call)
		} else {
			a.add(f.AddInlinee(call.at.Location, a.name(call.callee)), inlinee)
		}
	}
}

// addCalls adds the calls of a line, and returns the least that its count can be.
func (a *adder) addCalls(f *sampleprof.Function, loc sampleprof.Location, l *line) (least uint64) {
	for callee, n := range l.indirect {
		f.AddCall(loc, a.name(callee), n)
		least = max(least, n)
	}
	if l.keepsDirectCalls() {
		for callee, n := range l.direct {
			f.AddCall(loc, a.name(callee), n)
			least = max(least, n)
		}
	}
	return least
}

// addAsCall adds an inlined header to its function, and the calls of that to f.
func (a *adder) addAsCall(f *sampleprof.Function, caller *node, call inlinedCall) {
	header := caller.inlinees[call]
	var entries uint64 // A header has no loop, so its hottest line is its first.
	for _, l := range header.lines {
		entries = max(entries, l.count)
	}
	callee := a.profile.AddFunction(a.name(call.callee))
	callee.Head = sat.Add(callee.Head, entries)
	a.add(callee, header)

	own := caller.lines[call.at]
	if own == nil {
		own = new(line)
	}
	f.AddSamples(call.at.Location, sat.Sub(entries, own.count))
	if entries > 0 && own.allIndirect == 0 {
		f.AddCall(call.at.Location, callee.Name(), entries)
	}
}

// joined returns the names that have the samples of functions from different places in the source.
func (a *adder) joined(bodies []*body) []string {
	type place struct {
		file string
		line int
	}
	first := make(map[string]place)
	joined := make(map[string]bool)
	for _, body := range bodies {
		if body.weight == 0 {
			continue
		}
		fn := body.root.fn
		name := a.name(fn)
		at := place{fn.decl.File, fn.decl.Line}
		if other, ok := first[name]; !ok {
			first[name] = at
		} else if other != at {
			joined[name] = true
		}
	}
	return slices.Sorted(maps.Keys(joined))
}
