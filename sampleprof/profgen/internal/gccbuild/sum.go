package gccbuild

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/sampleprof"
	"github.com/pgokit/pgokit/sampleprof/internal/gcc"
)

// An adder adds bodies to a profile.
type adder struct {
	release   gcc.Release
	profile   *sampleprof.Profile
	distinct  map[gcc.Entry]string // the names of functions that go by their files
	isSplit   map[gcc.Entry]bool   // the functions of which a part ran
	needsCopy map[*function]bool   // see findCopies

	indirectCalls map[indirectCall]callSite
}

// sum returns the profile, and notes on what it lacks.
func (b *builder) sum() (_ *sampleprof.Profile, notes []string) {
	a := &adder{
		release: b.release,
		profile: &sampleprof.Profile{GCCRelease: int(b.release)},
		isSplit: make(map[gcc.Entry]bool),

		indirectCalls: make(map[indirectCall]callSite),
	}
	for _, body := range b.bodies {
		if body.symbol.IsPart {
			a.isSplit[body.root.fn.entry()] = true
		}
	}
	if b.release.UsesFiles() {
		a.nameByFiles(b)
	} else {
		namesakes := b.namesakes()
		a.shieldNamesakes(b.bodies, namesakes)
		a.needsCopy = b.findCopies(namesakes)
	}
	for _, body := range b.bodies {
		f := a.profile.AddFunction(a.name(body.root.fn))
		f.Head = sat.Add(f.Head, body.head)
		a.add(f, body.root)
	}
	if !b.release.TakesTargets() {
		a.inlineUsualTargets(b)
		adapted, err := a.profile.AdaptToGCC(int(b.release))
		b.table.Fail(err)
		if len(a.indirectCalls) > 0 {
			notes = adapted
		}
	}
	for f := range a.profile.Functions() {
		f.RecomputeTotal()
		// GCC 11 and 12 take a function without entries to be dead, however hot its loops.
		f.Head = max(f.Head, min(f.Total, 1))
	}
	notes = append(notes, a.noteOnMissingCopies(b.bodies)...)
	if joined := a.joined(b.bodies); len(joined) > 0 {
		notes = append(notes, b.release.NoteOnJoined(joined))
	}
	return a.profile, notes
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
		// A line with calls can lack a count, since no range leads to a sample's oldest branch.
		calls := a.addCalls(f, at.Location, l)
		f.AddSamples(at.Location, cmp.Or(l.count, calls))
	}
	for call := range n.inlinees {
		a.addInlinee(f, n, call)
	}
}

// addCalls adds the calls of a line, and returns those of its hottest callee.
func (a *adder) addCalls(f *sampleprof.Function, loc sampleprof.Location, l *line) (most uint64) {
	if len(l.indirect) > 0 {
		call := indirectCall{f, loc}
		site := a.indirectCalls[call]
		site.calls = sat.Add(site.calls, l.allIndirect)
		site.isAmbiguous = site.isAmbiguous || l.indirectInsts > 1
		a.indirectCalls[call] = site
	}
	for callee, n := range l.indirect {
		f.AddCall(loc, a.name(callee), n)
		most = max(most, n)
	}
	if l.canList(sat.Sum(maps.All(l.direct))) {
		for callee, n := range l.direct {
			f.AddCall(loc, a.name(callee), n)
			most = max(most, n)
		}
	}
	return most
}

// joined returns the names that have the samples of functions from different places in the
// source, each with its files.
func (a *adder) joined(bodies []*body) []string {
	places := make(map[string][]place)
	for _, body := range bodies {
		name := a.name(body.root.fn)
		if at := body.root.fn.place(); body.weight > 0 && !slices.Contains(places[name], at) {
			places[name] = append(places[name], at)
		}
	}
	var joined []string
	for name, list := range places {
		if len(list) > 1 {
			joined = append(joined, gcc.ParseSymbol(name).Func+" (in "+someFiles(list)+")")
		}
	}
	slices.Sort(joined)
	return joined
}

// someFiles names the first files of some places.
func someFiles(places []place) string {
	const most = 3
	var files []string
	for _, at := range places {
		files = append(files, at.file)
	}
	slices.Sort(files)
	files = slices.Compact(files)
	if len(files) > most {
		files = append(files[:most], "...")
	}
	return strings.Join(files, ", ")
}
