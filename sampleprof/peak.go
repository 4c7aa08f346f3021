package sampleprof

import "math"

// fittedPeak is the peak count that a profile is scaled to. It is a quarter of
// what compilers keep, because they give a block without samples the sum of
// the blocks around it.
const fittedPeak = 1 << 30

// PeakCount returns the largest count that a compiler can take from the profile
// for one line, one call site or one function's entry. That may be more than any
// count in it: a compiler adds up the targets of a call, and those contexts and
// inlined copies of a function that it does not inline. Totals do not count.
//
// LLVM keeps 32 bits of such counts. Above [math.MaxUint32], branches look even,
// and hot calls may look cold: see [Profile.Fit32Bits].
func (p *Profile) PeakCount() uint64 {
	peak := p.peak()
	if peak >= math.MaxUint64 {
		return math.MaxUint64
	}
	return uint64(peak)
}

// Saturated reports whether any count or total has stopped at 2^64 - 1. Such a count
// has lost its proportion to the others, and scaling does not bring that back.
func (p *Profile) Saturated() bool { return measure(p).largest == math.MaxUint64 }

// Fit32Bits scales the profile down if its [Profile.PeakCount] needs more than
// the 32 bits that compilers keep. It returns the factor, which is 1 if the
// profile was left as it is.
//
// The peak becomes about 2^30, which leaves room for the counts that a compiler
// infers. Unlike [Profile.Scale], it removes nothing: a count that is not 0
// stays at least 1.
func (p *Profile) Fit32Bits() (factor float64) {
	peak := p.peak()
	if peak <= math.MaxUint32 {
		return 1
	}
	factor = fittedPeak / peak
	scaleKeepingSampled(p, factor)
	return factor
}

// A peakFinder adds up the counts of all copies of each function. Its sums are
// floats, so that they keep their proportions beyond 64 bits.
type peakFinder struct {
	copies map[string]*summedCopies
	peak   float64
}

type summedCopies struct {
	entries float64
	places  map[Location]summedPlace
}

type summedPlace struct{ line, calls, vtables float64 }

func (p *Profile) peak() float64 {
	finder := peakFinder{copies: make(map[string]*summedCopies, p.len)}
	for f := range p.Functions() {
		finder.add(f, f.Head)
	}
	return finder.peak
}

func (pf *peakFinder) add(f *Function, entries uint64) {
	sums := pf.copies[f.name]
	if sums == nil {
		sums = &summedCopies{places: make(map[Location]summedPlace, f.lines.Len())}
		pf.copies[f.name] = sums
	}
	isInlinee := f.node == nil
	if isInlinee && f.Attributes&DuplicatedIntoBase != 0 {
		sums = &summedCopies{places: make(map[Location]summedPlace)} // the base has these counts already
	}
	sums.entries += float64(entries)
	pf.peak = max(pf.peak, sums.entries)

	addAt := func(loc Location, more summedPlace) {
		sum := sums.places[loc]
		sum = summedPlace{sum.line + more.line, sum.calls + more.calls, sum.vtables + more.vtables}
		sums.places[loc] = sum
		pf.peak = max(pf.peak, sum.line, sum.calls, sum.vtables)
	}
	for l := range f.lines.All() {
		addAt(l.loc, summedPlace{line: float64(l.count)})
	}
	for t := range f.calls.all() {
		addAt(t.loc, summedPlace{calls: float64(t.count)})
	}
	for t := range f.vtables.all() {
		addAt(t.loc, summedPlace{vtables: float64(t.count)})
	}
	for in := range f.inlinees.All() {
		calls := max(in.fn.Head, in.fn.EntryEstimate())
		addAt(in.loc, summedPlace{calls: float64(calls)})
		pf.add(in.fn, calls)
	}
}
