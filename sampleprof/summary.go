package sampleprof

import (
	"cmp"
	"iter"
	"maps"
	"math"
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
)

// A cutoff is a share of all samples, in millionths.
const (
	cutoffScale = 1_000_000
	hotCutoff   = 990_000
	coldCutoff  = 999_999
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
	frequency := make(map[uint64]int)
	for f := range p.Functions() {
		s.MaxHead = max(s.MaxHead, f.Head)
		s.addLines(f, frequency)
	}
	s.addCutoffs(frequency)
	return s
}

func (s *Summary) addLines(f *Function, frequency map[uint64]int) {
	for l := range f.lines.All() {
		s.Total = sat.Add(s.Total, l.count)
		s.Max = max(s.Max, l.count)
		s.Lines++
		frequency[l.count]++
	}
	for in := range f.inlinees.All() {
		if in.fn.Attributes&DuplicatedIntoBase == 0 {
			s.addLines(in.fn, frequency)
		}
	}
}

func (s *Summary) addCutoffs(frequency map[uint64]int) {
	counts := slices.Sorted(maps.Keys(frequency))
	var c Cutoff
	var sum uint64
	for _, c.Share = range [...]uint32{
		10_000, 100_000, 200_000, 300_000, 400_000, 500_000, 600_000, 700_000, 800_000,
		900_000, 950_000, hotCutoff, 999_000, 999_900, 999_990, coldCutoff,
	} {
		high, low := bits.Mul64(s.Total, uint64(c.Share))
		wanted, _ := bits.Div64(high, low, cutoffScale)
		for ; sum < wanted; counts = counts[:len(counts)-1] {
			c.MinCount = counts[len(counts)-1]
			c.Lines += frequency[c.MinCount]
			sum = sat.Add(sum, sat.Mul(c.MinCount, uint64(frequency[c.MinCount])))
		}
		s.cutoffs = append(s.cutoffs, c)
	}
}

// Cutoffs returns the 16 cutoffs that LLVM keeps, from 1% to 99.9999%.
func (s *Summary) Cutoffs() iter.Seq[Cutoff] { return slices.Values(s.cutoffs) }

// MinCount returns the count of the coldest among the hottest lines that make up
// cutoff millionths of all samples. As in LLVM, cutoff is rounded up to the next
// of [Summary.Cutoffs], and 0 gives the largest uint64. Beyond the last cutoff
// the result is 0.
func (s *Summary) MinCount(cutoff uint32) uint64 {
	if cutoff == 0 {
		return math.MaxUint64
	}
	for _, c := range s.cutoffs {
		if c.Share >= cutoff {
			return c.MinCount
		}
	}
	return 0
}

// HotThreshold returns the count from which the compiler takes a line to be hot:
// the MinCount of 99%.
func (s *Summary) HotThreshold() uint64 { return s.MinCount(hotCutoff) }

// ColdThreshold returns the count up to which the compiler takes a line to be
// cold: the MinCount of 99.9999%.
func (s *Summary) ColdThreshold() uint64 { return s.MinCount(coldCutoff) }

// Density tells whether a profile has enough samples. A top-level function's
// density is the mean count of its lines and its inlinees'. Density returns the
// lowest among the densest functions that make up cutoff millionths of all
// samples, or 0 if there are none. llvm-profgen asks for 50 at a cutoff of 990000.
func (p *Profile) Density(cutoff uint32) float64 {
	type entry struct {
		density float64
		samples uint64
	}
	entries := make([]entry, 0, p.len)
	var total uint64
	for f := range p.Functions() {
		if w := f.weigh(0); w.lines > 0 {
			entries = append(entries, entry{float64(w.samples) / float64(w.lines), w.samples})
			total = sat.Add(total, w.samples)
		}
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Compare(b.density, a.density) })
	// llvm-profgen compares in single precision, which can move the boundary.
	wanted := float32(float32(total)*float32(cutoff)) / cutoffScale
	var density float64
	var sum uint64
	for _, e := range entries {
		if float32(sum) >= wanted {
			break
		}
		density, sum = e.density, sat.Add(sum, e.samples)
	}
	return density
}

// A weight sums up the lines of a function and its inlinees.
type weight struct {
	samples  uint64
	lines    int
	hotLines int
}

// weigh returns the weight of f, which may be nil.
func (f *Function) weigh(hotThreshold uint64) weight {
	var w weight
	if f == nil {
		return w
	}
	f.walk(func(f *Function) {
		for l := range f.lines.All() {
			w.samples = sat.Add(w.samples, l.count)
			w.lines++
			if l.count >= hotThreshold {
				w.hotLines++
			}
		}
	})
	return w
}
