package sampleprof

import (
	"iter"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/sampleprof/internal/sorted"
)

// A Function holds the samples of one function: at the top level of a profile,
// in one calling context, or as it was inlined at one call site.
//
// Get one from a [Profile], from its inliner or from [NewFunction]; the zero
// value has no name and no samples. It must not be copied. Any number of
// goroutines may read it while none changes it. A loop over one of its
// iterators may change counts, but not add to the collection that it walks.
type Function struct {
	_ [0]func()

	// Total is the function's weight, with that of its inlinees. It need not
	// be the sum of the lines: generators count every instruction of a line
	// here. The Add methods leave it to the caller.
	Total uint64
	// Head counts the calls of the function. Files hold none for an inlinee.
	Head uint64
	// Checksum identifies the control flow that a [ProbeBased] profile's
	// probes belong to. Zero means unknown.
	Checksum uint64
	// Attributes says how the function relates to its caller.
	Attributes Attributes

	name     string
	node     *node // nil unless at the top level of a profile
	lines    sorted.Table[Location, line]
	calls    targets // each at one of the lines
	inlinees sorted.Table[site, inlinee]
	vtables  *targets // rare, so nil until there is one
}

type line struct {
	loc   Location
	count uint64
}

func (l line) Compare(loc Location) int { return l.loc.Compare(loc) }

type inlinee struct {
	loc Location
	fn  *Function
}

func (in inlinee) Compare(s site) int { return site{in.loc, in.fn.name}.Compare(s) }

// NewFunction returns a function without samples that belongs to no profile.
func NewFunction(name string) *Function { return &Function{name: name} }

// Name returns the function's linkage name, or its hash if the profile has
// [MD5Names].
func (f *Function) Name() string { return f.name }

// Context returns, in a new slice, the calling context of a profile's top-level
// function: its callers from the outermost, if it has any, and then itself. It
// returns nil for an inlinee and for a function that is in no profile.
func (f *Function) Context() []Frame { return f.node.appendFrames(nil) }

// String returns the function's name after its callers, if it has any:
// "main:3 @ parse:2.1 @ next".
func (f *Function) String() string {
	if f.node == nil {
		return f.name
	}
	return string(appendContext(nil, f.Context()))
}

// AddSamples adds n to the count of the line at loc. It creates the line even if
// n is 0, which tells the compiler that the line is known to be cold.
func (f *Function) AddSamples(loc Location, n uint64) {
	l, _ := f.lines.Slot(loc)
	*l = line{loc, sat.Add(l.count, n)}
}

// Samples returns the count of the line at loc, and whether there is one.
func (f *Function) Samples(loc Location) (n uint64, ok bool) {
	if l := f.lines.Find(loc); l != nil {
		return l.count, true
	}
	return 0, false
}

// Lines returns the lines and their counts, in order of location.
func (f *Function) Lines() iter.Seq2[Location, uint64] {
	return func(yield func(Location, uint64) bool) {
		for l := range f.lines.All() {
			if !yield(l.loc, l.count) {
				return
			}
		}
	}
}

// AddCall adds n to the calls of callee from the line at loc. It creates the
// line, but adds nothing to its count.
func (f *Function) AddCall(loc Location, callee string, n uint64) {
	f.AddSamples(loc, 0)
	f.calls.add(site{loc, callee}, n)
}

// CallCount returns the number of calls of callee from the line at loc.
func (f *Function) CallCount(loc Location, callee string) uint64 {
	if t := f.calls.Find(site{loc, callee}); t != nil {
		return t.count
	}
	return 0
}

// Calls returns the callees of the line at loc and their counts, in order of name.
func (f *Function) Calls(loc Location) iter.Seq2[string, uint64] { return f.calls.at(loc) }

// AddVTable adds n to the number of times that the virtual call at loc went
// through the named vtable.
func (f *Function) AddVTable(loc Location, vtable string, n uint64) {
	f.needVTables().add(site{loc, vtable}, n)
}

func (f *Function) needVTables() *targets {
	if f.vtables == nil {
		f.vtables = new(targets)
	}
	return f.vtables
}

// VTableSites returns, in order, the locations that have vtable counts.
func (f *Function) VTableSites() iter.Seq[Location] { return f.vtables.locations() }

// VTables returns the vtables of the virtual call at loc and their counts, in
// order of name.
func (f *Function) VTables(loc Location) iter.Seq2[string, uint64] { return f.vtables.at(loc) }

// AddInlinee returns the samples of callee as inlined at loc, which it creates
// if need be.
func (f *Function) AddInlinee(loc Location, callee string) *Function {
	in, found := f.inlinees.Slot(site{loc, callee})
	if !found {
		*in = inlinee{loc, NewFunction(callee)}
	}
	return in.fn
}

// Inlinee returns the samples of callee as inlined at loc, or nil.
func (f *Function) Inlinee(loc Location, callee string) *Function {
	if in := f.inlinees.Find(site{loc, callee}); in != nil {
		return in.fn
	}
	return nil
}

// Inlinees returns the functions inlined directly into f with their call sites,
// in order of location and then of name.
func (f *Function) Inlinees() iter.Seq2[Location, *Function] {
	return func(yield func(Location, *Function) bool) {
		for in := range f.inlinees.All() {
			if !yield(in.loc, in.fn) {
				return
			}
		}
	}
}

// EntryEstimate estimates how often the function was entered, without regard to
// Head: it is the count of the first line, or the estimates of the first
// inlinees if those come no later. It is at least 1 if Total is not 0.
func (f *Function) EntryEstimate() uint64 {
	var n uint64
	firstLine := f.lines.First()
	firstInlinee := f.inlinees.First()
	if firstLine != nil && (firstInlinee == nil || firstLine.loc.Compare(firstInlinee.loc) < 0) {
		n = firstLine.count
	} else {
		for in := range f.inlinees.All() {
			if in.loc != firstInlinee.loc {
				break
			}
			n = sat.Add(n, in.fn.EntryEstimate())
		}
	}
	if n == 0 && f.Total > 0 {
		return 1
	}
	return n
}

// RecomputeTotal sets Total to the sum of the lines' counts and the inlinees'
// totals, after doing the same for each inlinee.
func (f *Function) RecomputeTotal() {
	f.Total = 0
	for l := range f.lines.All() {
		f.Total = sat.Add(f.Total, l.count)
	}
	for in := range f.inlinees.All() {
		in.fn.RecomputeTotal()
		f.Total = sat.Add(f.Total, in.fn.Total)
	}
}

// walk visits f and then, at any depth, its inlinees.
func (f *Function) walk(visit func(*Function)) {
	visit(f)
	for in := range f.inlinees.All() {
		in.fn.walk(visit)
	}
}
