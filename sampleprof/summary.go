package sampleprof

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/cutoff"
	"github.com/pgokit/pgokit/internal/sat"
)

// A Summary describes how a profile's samples are spread over its lines. The
// compiler tells hot code from cold by it. It is a snapshot, safe for concurrent
// use; the zero value is that of an empty profile.
type Summary struct {
	_ [0]func()

	// Total is the sum of the counts of all lines.
	Total uint64
	// Max is the largest count of a line.
	Max uint64
	// MaxHead is the largest Head of a top-level function.
	MaxHead uint64
	// Lines is the number of lines, those of inlinees included.
	Lines int
	// Functions is the number of top-level functions.
	Functions int

	cutoffs []Cutoff
}

// A Cutoff describes the hottest lines that together make up a share of all
// samples. It is comparable.
type Cutoff struct {
	_ struct{}

	// Share is that share, in millionths.
	Share uint32
	// MinCount is the count of the coldest of these lines.
	MinCount uint64
	// Lines is their number.
	Lines int
}

// Summary summarizes the profile as LLVM does. The contexts of a function count
// as one, as splitting its lines among them would make all look colder, and
// inlinees that are [DuplicatedIntoBase] do not count again.
func (p *Profile) Summary() *Summary {
	if p.Flags&ContextSensitive != 0 {
		merged := new(Profile)
		m := merger{weight: 1, linesOnly: true}
		m.byName(merged, &p.roots)
		p = merged
	}
	s := &Summary{Functions: p.len}
	counts := make(cutoff.Histogram)
	for f := range p.Functions() {
		s.MaxHead = max(s.MaxHead, f.Head)
		s.addLines(f, counts)
	}
	for _, c := range counts.Cutoffs(cutoff.DefaultShares()) {
		s.cutoffs = append(s.cutoffs, Cutoff{Share: c.Share, MinCount: c.MinCount, Lines: c.NumCounts})
	}
	return s
}

func (s *Summary) addLines(f *Function, counts cutoff.Histogram) {
	for l := range f.lines.All() {
		s.Total = sat.Add(s.Total, l.count)
		s.Max = max(s.Max, l.count)
		s.Lines++
		counts[l.count]++
	}
	for in := range f.inlinees.All() {
		if in.fn.Attributes&DuplicatedIntoBase == 0 {
			s.addLines(in.fn, counts)
		}
	}
}

// Cutoffs returns the 16 cutoffs that LLVM keeps, from 1% to 99.9999%.
func (s *Summary) Cutoffs() iter.Seq[Cutoff] { return slices.Values(s.cutoffs) }

// MinCount returns the count of the coldest among the hottest lines that make up
// share millionths of all samples. As in LLVM, share is rounded up to the next
// of [Summary.Cutoffs], and 0 gives the largest uint64. Beyond the last cutoff
// the result is 0.
func (s *Summary) MinCount(share uint32) uint64 {
	if share == 0 {
		return math.MaxUint64
	}
	for _, c := range s.cutoffs {
		if c.Share >= share {
			return c.MinCount
		}
	}
	return 0
}

// HotThreshold returns the count from which the compiler takes a line to be hot:
// the MinCount of 99%.
func (s *Summary) HotThreshold() uint64 { return s.MinCount(cutoff.Hot) }

// ColdThreshold returns the count up to which the compiler takes a line to be
// cold: the MinCount of 99.9999%.
func (s *Summary) ColdThreshold() uint64 { return s.MinCount(cutoff.Cold) }

// Density tells whether a profile has enough samples. A top-level function's
// density is the mean count of its lines and its inlinees'. Density returns the
// lowest among the densest functions that make up share millionths of all
// samples, or 0 if there are none. llvm-profgen asks for 50 at a share of 990000.
func (p *Profile) Density(share uint32) float64 {
	type entry struct {
		density float64
		samples uint64
	}
	entries := make([]entry, 0, p.len)
	var total uint64
	for f := range p.Functions() {
		if lines := f.sumLines(0); lines.count > 0 {
			entries = append(entries, entry{float64(lines.samples) / float64(lines.count), lines.samples})
			total = sat.Add(total, lines.samples)
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(b.density, a.density) })
	// llvm-profgen compares in single precision, which can move the boundary.
	wanted := float32(float32(total)*float32(share)) / cutoff.Scale
	var density float64
	var sum uint64
	for _, e := range entries {
		if float32(sum) >= wanted {
			break
		}
		density = e.density
		sum = sat.Add(sum, e.samples)
	}
	return density
}

// A lineSum sums up the lines of a function and its inlinees.
type lineSum struct {
	samples uint64
	count   int
	hot     int // the number of lines that reach the threshold
}

// sumLines sums up the lines of f, which may be nil.
func (f *Function) sumLines(hotThreshold uint64) lineSum {
	var sum lineSum
	if f == nil {
		return sum
	}
	f.walk(func(f *Function) {
		for l := range f.lines.All() {
			sum.samples = sat.Add(sum.samples, l.count)
			sum.count++
			if l.count >= hotThreshold {
				sum.hot++
			}
		}
	})
	return sum
}
