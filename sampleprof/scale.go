package sampleprof

import (
	"fmt"
	"math"
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
)

// Scale multiplies every count by factor: totals, heads, lines, calls and
// vtables, in all contexts and inlinees. If factor is not a positive, finite
// number, it returns an error and changes nothing.
//
// Counts are rounded to the nearest whole number, in the same way on every
// machine. But a factor of 0.999 or less lowers each count by at least 1, so that
// scaling again and again ends at 0. A function, an inlinee, a callee or a
// vtable that loses its last sample is removed. Lines stay, since a count of 0
// says that a line is cold, and so does whatever had no samples before.
//
// Rounding breaks no sum: a Total that was the sum of its lines and inlinees
// still is, and a Total or a line that covered its parts still does.
func (p *Profile) Scale(factor float64) error {
	if err := checkFactor(factor); err != nil {
		return err
	}
	s := newScaler(factor)
	if factor <= slowestFading {
		s.fading = []float64{factor}
	}
	s.profile(p)
	return nil
}

// scaleKeepingSampled scales p so that no count becomes 0, and so removes nothing.
func scaleKeepingSampled(p *Profile, factor float64) {
	s := newScaler(factor)
	s.keepSampled = true
	s.profile(p)
}

func checkFactor(factor float64) error {
	if factor > 0 && !math.IsInf(factor, 0) {
		return nil
	}
	return fmt.Errorf("the factor %v is not a positive, finite number", factor)
}

// slowestFading is the largest factor that is taken for a decay, which must end at 0.
// Applied daily, it halves a count in almost two years. One that is closer to 1 is
// more likely noise, and must not cost each small count a whole sample.
const slowestFading = 0.999

// A scaler multiplies counts by mantissa * 2^exponent. It works in integers,
// since a float64 holds only 53 bits of a count.
type scaler struct {
	mantissa uint64
	exponent int

	keepSampled bool // a count that is not 0 stays at least 1

	// fading has, in rising order, the factors of decay that have gone into the products.
	fading []float64
	// inexactness is how far a product may be off, because what was multiplied had been rounded.
	inexactness float64
}

// newScaler returns a scaler for a positive, finite factor.
func newScaler(factor float64) scaler {
	const mantissaBits = 53
	fraction, exponent := math.Frexp(factor)
	return scaler{mantissa: uint64(math.Ldexp(fraction, mantissaBits)), exponent: exponent - mantissaBits}
}

// oneHalf is a fraction of a count. Those are in units of 2^-64.
const oneHalf = 1 << 63

// count returns n times the factor, rounded.
func (s *scaler) count(n uint64) uint64 {
	if n == 0 {
		return 0
	}
	whole, fraction := s.product(n)
	roundsUp := fraction >= oneHalf && !s.isStuck(whole, fraction)
	if roundsUp || (whole == 0 && s.keepSampled) {
		return sat.Add(whole, 1)
	}
	return whole
}

// isStuck reports whether rounding a product up would undo a decay: whether it is just
// what a fading factor makes of the next whole number, as 3.6 is of 4 by 0.9. A sum to
// which other inputs have added is not, and needs no help, since its code still runs.
func (s *scaler) isStuck(whole, fraction uint64) bool {
	const largestStuck = 0.5 / (1 - slowestFading)
	if len(s.fading) == 0 || float64(whole) > largestStuck {
		return false
	}
	const floatError = 1e-10
	margin := s.inexactness + floatError
	product := float64(whole) + math.Ldexp(float64(fraction), -64)
	next := float64(whole + 1)
	i, _ := slices.BinarySearch(s.fading, (product-margin)/next)
	return i < len(s.fading) && s.fading[i] <= (product+margin)/next
}

// product returns the whole part of n times the factor, which saturates, and its fraction.
func (s *scaler) product(n uint64) (whole, fraction uint64) {
	hi, lo := bits.Mul64(n, s.mantissa)
	shift := -s.exponent
	switch {
	case shift >= 128:
		return 0, hi >> (shift - 128)
	case shift >= 64:
		return hi >> (shift - 64), hi<<(128-shift) | lo>>(shift-64)
	case shift >= 0 && hi>>shift == 0:
		return hi<<(64-shift) | lo>>shift, lo << (64 - shift)
	case shift < 0 && hi == 0 && bits.LeadingZeros64(lo) >= -shift:
		return lo << -shift, 0
	}
	return math.MaxUint64, 0
}

func (s *scaler) profile(p *Profile) { p.remove(&p.roots, s.function) }

// function scales f and its inlinees, and reports whether f lost its last sample.
func (s *scaler) function(f *Function) (faded bool) {
	wasSampled := f.isSampled()
	oldParts := f.sumOfParts()
	oldTotal := f.Total

	s.body(f)
	s.inlinees(f)
	f.Head = s.count(f.Head)
	switch {
	case oldTotal == oldParts:
		f.Total = f.sumOfParts()
	case oldTotal > oldParts:
		f.Total = max(s.count(oldTotal), f.sumOfParts())
	default:
		f.Total = s.count(oldTotal)
	}
	return wasSampled && !f.isSampled()
}

func (s *scaler) body(f *Function) {
	for l := range f.lines.All() {
		count := s.count(l.count)
		count = max(count, s.coveredTargets(&f.calls, l), s.coveredTargets(f.vtables, l))
		f.lines.Find(l.loc).count = count
	}
	s.targets(&f.calls)
	if f.vtables != nil {
		s.targets(f.vtables)
	}
}

// coveredTargets returns what the targets at a line will add up to once they are
// scaled, or 0 if they exceed the line's count already.
func (s *scaler) coveredTargets(ts *targets, l line) uint64 {
	var before, after uint64
	for _, n := range ts.at(l.loc) {
		before = sat.Add(before, n)
		after = sat.Add(after, s.count(n))
	}
	if before > l.count {
		return 0
	}
	return after
}

func (s *scaler) targets(ts *targets) {
	ts.DeleteFunc(func(t target) bool { return t.count > 0 && s.count(t.count) == 0 })
	for t := range ts.All() {
		ts.Find(t.site).count = s.count(t.count)
	}
}

func (s *scaler) inlinees(f *Function) {
	var emptied []Location
	f.inlinees.DeleteFunc(func(in inlinee) bool {
		faded := s.function(in.fn)
		if faded {
			emptied = append(emptied, in.loc)
		}
		return faded
	})
	// A call site that nothing is left of is cold, not unknown.
	for _, loc := range emptied {
		if !f.hasInlineeAt(loc) {
			f.AddSamples(loc, 0)
		}
	}
}

func (f *Function) hasInlineeAt(loc Location) bool {
	for in := range f.inlinees.From(site{loc: loc}) {
		return in.loc == loc
	}
	return false
}

// sumOfParts returns the sum of the lines' counts and the inlinees' totals.
func (f *Function) sumOfParts() uint64 {
	var sum uint64
	for l := range f.lines.All() {
		sum = sat.Add(sum, l.count)
	}
	for in := range f.inlinees.All() {
		sum = sat.Add(sum, in.fn.Total)
	}
	return sum
}

// isSampled reports whether any count of f or of its inlinees is above 0.
func (f *Function) isSampled() bool {
	if f.Total > 0 || f.largestOwnCount() > 0 {
		return true
	}
	for in := range f.inlinees.All() {
		if in.fn.isSampled() {
			return true
		}
	}
	return false
}

// largestOwnCount returns the largest count of f, leaving out its inlinees.
func (f *Function) largestOwnCount() uint64 {
	largest := max(f.Total, f.Head)
	for l := range f.lines.All() {
		largest = max(largest, l.count)
	}
	for t := range f.calls.all() {
		largest = max(largest, t.count)
	}
	for t := range f.vtables.all() {
		largest = max(largest, t.count)
	}
	return largest
}
