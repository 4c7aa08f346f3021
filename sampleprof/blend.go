package sampleprof

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// The floating-point arithmetic of this file gives the same bits on every
// machine. It uses only operations that IEEE 754 defines exactly, and converts a
// product before adding to it, which forbids a fused multiply-add.

// factorRange bounds the factors of inputs to 2^±factorRange, so that nothing
// computed from them overflows. No count can tell factors beyond that apart.
const factorRange = 256

// sumBits is how many bits of a count a blender fills. The rest is room for rounding.
const sumBits = 62

// swampingRatio is how many times one input must outweigh another to swamp it.
const swampingRatio = 10

// A size says how much a profile holds.
type size struct {
	// samples is the sum of the lines' counts, as in [Summary.Total] but without
	// a limit. If that is 0, it is the sum of the functions' totals.
	samples float64
	largest uint64 // of all counts and totals
}

func measure(p *Profile) size {
	var s size
	var totals float64
	for top := range p.Functions() {
		totals += float64(top.Total)
		s.samples += top.lineSamples()
		top.walk(func(f *Function) { s.largest = max(s.largest, f.largestOwnCount()) })
	}
	s.samples = cmp.Or(s.samples, totals)
	return s
}

// lineSamples returns what f and its inlinees add to [Summary.Total].
func (f *Function) lineSamples() float64 {
	var sum float64
	for l := range f.lines.All() {
		sum += float64(l.count)
	}
	for in := range f.inlinees.All() {
		if in.fn.Attributes&DuplicatedIntoBase == 0 {
			sum += in.fn.lineSamples()
		}
	}
	return sum
}

// decay returns 2^(-age/halfLife), or 1 if halfLife is 0. It does not call
// [math.Exp2], whose last bit depends on the machine.
func decay(age, halfLife time.Duration) float64 {
	if halfLife == 0 {
		return 1
	}
	halvings := min(age/halfLife, 2*factorRange)
	factor := math.Ldexp(1, -int(halvings))
	// Each binary digit of the rest of the age stands for a further square root of 1/2.
	rest := uint64(age % halfLife)
	for root := math.Sqrt(0.5); rest > 0 && root < 1-0x1p-52; root = math.Sqrt(root) {
		rest *= 2
		if rest >= uint64(halfLife) {
			rest -= uint64(halfLife)
			factor *= root
		}
	}
	return factor
}

// A blender adds up the inputs of [Merge], each times its factor.
//
// Where factors are not whole, rounding each input would lose the small counts of
// many. So the sum is kept in fixed point, with as many bits of fraction as its
// largest count leaves, and is rounded once at the end.
type blender struct {
	inputs    []Input
	normalize bool
	halfLife  time.Duration
	isWhole   bool // whether the weights are all that multiplies counts

	factors []float64 // of each input; under normalize, divided by its size once that is known
	sizes   []float64 // the samples of each input, before its factor
	samples []float64 // what each input has added to the sum

	checksums winningChecksums // nil if they are only compared as [Profile.Merge] does

	sum          Profile
	fractionBits int     // the sum's counts are in units of 2^-fractionBits
	ceiling      float64 // no count of the sum is above this
}

func newBlender(inputs []Input, opts *MergeOptions) (*blender, error) {
	if opts.HalfLife < 0 {
		return nil, fmt.Errorf("MergeOptions.HalfLife is negative: %v", opts.HalfLife)
	}
	b := &blender{
		inputs:    inputs,
		normalize: opts.Normalize,
		halfLife:  opts.HalfLife,
		isWhole:   !opts.Normalize,
		factors:   make([]float64, len(inputs)),
		sizes:     make([]float64, len(inputs)),
		samples:   make([]float64, len(inputs)),
	}
	var ageOfNewest time.Duration // matters not to shares, and could only make them all underflow
	if opts.Normalize && len(inputs) > 0 {
		ageOfNewest = slices.MinFunc(inputs, func(a, b Input) int { return cmp.Compare(a.Age, b.Age) }).Age
	}
	for i, in := range inputs {
		if err := in.check(); err != nil {
			return nil, &InputError{Index: i, Path: in.Path, Err: err}
		}
	}
	for i, in := range inputs {
		factor := cmp.Or(in.Factor, 1) * decay(in.Age-ageOfNewest, opts.HalfLife)
		if factor != 1 {
			b.isWhole = false
		}
		factor *= float64(max(in.Weight, 1))
		b.factors[i] = min(max(factor, math.Ldexp(1, -factorRange)), math.Ldexp(1, factorRange))
	}
	hasAge := func(in Input) bool { return in.Age > 0 }
	if !b.isWhole || slices.ContainsFunc(inputs, hasAge) {
		b.checksums = make(winningChecksums)
	}
	return b, nil
}

// add adds the profile of input i, as [Profile.Merge] does. It may change p, unless
// that is the input's own Profile.
func (b *blender) add(i int, p *Profile, s size) error {
	if err := checkMergeable(&b.sum, p); err != nil {
		return err
	}
	if b.normalize {
		b.factors[i] /= cmp.Or(s.samples, float64(s.largest), 1)
	}
	b.sizes[i] = s.samples
	b.samples[i] = b.factors[i] * s.samples
	checksVersions := b.checksums != nil && p.Flags&ProbeBased != 0
	changesInput := checksVersions || !b.isWhole
	if changesInput && p == b.inputs[i].Profile {
		p = p.clone()
	}
	var mismatches error
	if checksVersions {
		mismatches = b.checksums.removeLosers(p)
	}
	if b.isWhole {
		return joinFlat(mismatches, b.sum.Merge(p, max(b.inputs[i].Weight, 1)))
	}
	if s.largest > 0 {
		b.makeRoom(b.factors[i] * float64(s.largest))
		scaleKeepingSampled(p, math.Ldexp(b.factors[i], b.fractionBits))
	}
	return joinFlat(mismatches, b.sum.Merge(p, 1))
}

// joinFlat joins the errors that two results of [errors.Join] hold.
func joinFlat(a, b error) error {
	var all []error
	for _, err := range []error{a, b} {
		if joined, ok := err.(interface{ Unwrap() []error }); ok {
			all = append(all, joined.Unwrap()...)
		} else {
			all = append(all, err)
		}
	}
	return errors.Join(all...)
}

// makeRoom gives up as many bits of fraction as it takes to add to any count.
func (b *blender) makeRoom(toAdd float64) {
	wasEmpty := b.ceiling == 0
	b.ceiling += float64(toAdd)
	_, wholeBits := math.Frexp(b.ceiling)
	fractionBits := sumBits - wholeBits
	if !b.normalize {
		fractionBits = max(fractionBits, 0) // the counts saturate instead
	}
	if !wasEmpty && fractionBits < b.fractionBits {
		scaleKeepingSampled(&b.sum, math.Ldexp(1, fractionBits-b.fractionBits))
	}
	b.fractionBits = fractionBits
}

// finish rounds the sum, and returns it.
func (b *blender) finish() *Profile {
	if b.isWhole || b.ceiling == 0 {
		return &b.sum
	}
	last := math.Ldexp(1, -b.fractionBits)
	if b.normalize {
		last = fittedPeak / cmp.Or(b.sum.peak(), math.Ldexp(b.ceiling, b.fractionBits))
	}
	s := newScaler(last)
	s.inexactness = 2 * last // half a unit for adding an input, and less than one for all of makeRoom
	// One of the inputs may be an earlier blend, whose old counts must fade.
	for i, factor := range b.factors {
		overall := math.Ldexp(factor*last, b.fractionBits)
		if b.samples[i] > 0 && isFading(overall, b.inputs[i].Age) {
			s.fading = append(s.fading, overall)
		}
	}
	slices.Sort(s.fading)
	s.profile(&b.sum)
	return &b.sum
}

// isFading reports whether an input's factor is a decay. The files of one day are not
// written at one instant, so a slight loss from an age of hours is none.
func isFading(factor float64, age time.Duration) bool {
	const (
		sameDay      = 12 * time.Hour
		slightFactor = 0.99
	)
	if age > 0 && age < sameDay {
		return factor <= slightFactor
	}
	return factor <= slowestFading
}

// shares returns each input's part of all samples that were added.
func (b *blender) shares() []float64 {
	var total float64
	for _, n := range b.samples {
		total += n
	}
	shares := make([]float64, len(b.samples))
	for i, n := range b.samples {
		shares[i] = n / cmp.Or(total, 1)
	}
	return shares
}

// swamped returns [MergeReport.Swamped].
func (b *blender) swamped() []int {
	if b.normalize || len(b.samples) == 0 {
		return nil
	}
	largest := slices.Index(b.samples, slices.Max(b.samples))
	var swamped []int
	for i, n := range b.samples {
		olderBy := max(b.inputs[i].Age-b.inputs[largest].Age, 0)
		isOutweighed := n*swampingRatio < b.samples[largest]*decay(olderBy, b.halfLife)
		isSmaller := b.sizes[i]*swampingRatio < b.sizes[largest] // or else the weights asked for it
		if n > 0 && isOutweighed && isSmaller {
			swamped = append(swamped, i)
		}
	}
	return swamped
}

// clone returns a copy that shares nothing with p.
func (p *Profile) clone() *Profile {
	c := new(Profile)
	_ = c.Merge(p, 1) // an empty profile has neither a kind nor checksums to disagree with
	return c
}
