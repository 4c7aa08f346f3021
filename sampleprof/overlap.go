package sampleprof

import (
	"cmp"
	"iter"
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
)

// An Overlap says how alike two profiles are, in the terms of "llvm-profdata
// overlap --sample". It is a snapshot, safe for concurrent use. The zero value
// is that of two empty profiles.
type Overlap struct {
	_ [0]func()

	// Similarity runs from 0, for profiles with nothing in common, to 1, for
	// profiles that spread their samples alike, however many each has. It is 0
	// if either has no samples.
	Similarity float64
	// Samples compares the counts, line by line.
	Samples Intersection
	// Functions compares the sets of top-level functions or contexts.
	Functions Intersection
	// HotFunctions compares the sets of those that have a hot line.
	HotFunctions Intersection
	// HotLines compares the sets of the lines that reach their profile's
	// [Summary.HotThreshold]. LLVM calls them hot blocks.
	HotLines Intersection

	details []FunctionOverlap
}

// An Intersection compares how much of something two profiles have. It is
// comparable, and the zero value says that neither has any.
type Intersection struct {
	_ struct{}

	// Base and Test are how much each profile has.
	Base, Test uint64
	// Both is how much they have in common, and Either how much in all.
	Both, Either uint64
	// BaseOnly and TestOnly are how much lies where the other has no entry.
	BaseOnly, TestOnly uint64
}

// Ratio returns Both divided by Either, or 0 if that is 0.
func (x Intersection) Ratio() float64 { return share(x.Both, x.Either) }

// add counts an entry that has the given amounts, and is in the given profiles.
func (x *Intersection) add(base, test uint64, inBase, inTest bool) {
	entry := Intersection{Base: base, Test: test, Both: min(base, test), Either: max(base, test)}
	if !inTest {
		entry.BaseOnly = base
	}
	if !inBase {
		entry.TestOnly = test
	}
	x.merge(entry)
}

// addMembers counts n things that are in the sets for which the argument is true.
func (x *Intersection) addMembers(n int, inBase, inTest bool) {
	var base, test uint64
	if inBase {
		base = uint64(n)
	}
	if inTest {
		test = uint64(n)
	}
	x.add(base, test, inBase, inTest)
}

func (x *Intersection) merge(y Intersection) {
	x.Base = sat.Add(x.Base, y.Base)
	x.Test = sat.Add(x.Test, y.Test)
	x.Both = sat.Add(x.Both, y.Both)
	x.Either = sat.Add(x.Either, y.Either)
	x.BaseOnly = sat.Add(x.BaseOnly, y.BaseOnly)
	x.TestOnly = sat.Add(x.TestOnly, y.TestOnly)
}

// A FunctionOverlap is one top-level function's part of an [Overlap]. It points
// into the profiles, and is as safe for concurrent use as they are.
type FunctionOverlap struct {
	_ [0]func()

	// Base and Test are the function in each profile. One is nil if that
	// profile lacks it.
	Base, Test *Function
	// Similarity runs from 0 to 1. It falls as the function's samples move
	// between its lines, and as its share of the profile changes.
	Similarity float64
	// Samples compares the counts of its lines and its inlinees'.
	Samples Intersection
}

// Details returns the functions of both profiles, by falling samples in the base
// and then in the test profile.
func (o *Overlap) Details() iter.Seq[FunctionOverlap] { return slices.Values(o.details) }

// Overlap compares the base profile p with test. A build can use it to learn
// that the profile it has no longer describes the program.
//
// The error is [ErrKindMismatch] if only one of them is [ContextSensitive] or
// [ProbeBased]. If only one has [MD5Names], it is compared with a hashed copy of
// the other. As in LLVM, neither calls nor checksums affect the scores.
func (p *Profile) Overlap(test *Profile) (*Overlap, error) {
	if err := checkKinds(p, test, ContextSensitive|ProbeBased); err != nil {
		return nil, err
	}
	if (p.Flags|test.Flags)&MD5Names != 0 {
		p = p.hashed()
		test = test.hashed()
	}
	p, test = alignFiles(p, test)
	c := comparer{baseHot: p.Summary().HotThreshold(), testHot: test.Summary().HotThreshold()}
	var frames []Frame
	for f := range p.Functions() {
		frames = f.node.appendFrames(frames[:0])
		c.topLevel(f, test.Context(frames))
	}
	for f := range test.Functions() {
		frames = f.node.appendFrames(frames[:0])
		if p.Context(frames) == nil {
			c.topLevel(nil, f)
		}
	}
	c.score()
	return &c.Overlap, nil
}

// roundingError is how near a similarity must be to 0 or 1 to count as that.
const roundingError = 0.000005

// score weighs each function's similarity by its shares of the two profiles.
func (o *Overlap) score() {
	for i := range o.details {
		d := &o.details[i]
		base := share(d.Samples.Base, o.Samples.Base)
		test := share(d.Samples.Test, o.Samples.Test)
		d.Similarity *= 1 - math.Abs(base-test)
		// The conversion forbids a fused multiply-add, which only some machines have.
		o.Similarity += float64(d.Similarity * (base + test) / 2)
	}
	switch {
	case o.Samples.Base == 0 || o.Samples.Test == 0:
		o.Similarity = 0
	case o.Similarity > 1-roundingError:
		o.Similarity = 1
	}
	slices.SortStableFunc(o.details, func(a, b FunctionOverlap) int {
		return cmp.Or(cmp.Compare(b.Samples.Base, a.Samples.Base), cmp.Compare(b.Samples.Test, a.Samples.Test))
	})
}

func share(part, whole uint64) float64 {
	if whole == 0 {
		return 0
	}
	return float64(part) / float64(whole)
}

// A comparer adds one top-level function after another to an Overlap.
type comparer struct {
	Overlap
	baseHot, testHot uint64

	// Of the current top-level function:
	baseSamples, testSamples uint64
	samples                  Intersection
	distance                 float64 // between the two spreads of its samples, from 0 to 2
}

// topLevel compares two top-level functions, of which one may be nil.
func (c *comparer) topLevel(base, test *Function) {
	baseLines := base.sumLines(c.baseHot)
	testLines := test.sumLines(c.testHot)
	c.Functions.addMembers(1, base != nil, test != nil)
	c.HotFunctions.addMembers(1, baseLines.hot > 0, testLines.hot > 0)

	c.baseSamples = baseLines.samples
	c.testSamples = testLines.samples
	c.samples = Intersection{}
	c.distance = 0
	c.function(base, test)
	similarity := 1 - c.distance/2
	if base == nil || test == nil || similarity < roundingError {
		similarity = 0
	}
	c.Samples.merge(c.samples)
	c.details = append(c.details, FunctionOverlap{Base: base, Test: test, Similarity: similarity, Samples: c.samples})
}

// function compares two functions at any depth. If one is nil, the other counts
// as a whole.
func (c *comparer) function(base, test *Function) {
	if base == nil || test == nil {
		baseLines := base.sumLines(c.baseHot)
		testLines := test.sumLines(c.testHot)
		c.entry(baseLines.samples, testLines.samples, base != nil, test != nil, baseLines.hot+testLines.hot)
		return
	}
	for loc, b := range base.Lines() {
		t, inTest := test.Samples(loc)
		c.entry(b, t, true, inTest, 1)
	}
	for loc, t := range test.Lines() {
		if _, inBase := base.Samples(loc); !inBase {
			c.entry(0, t, false, true, 1)
		}
	}
	for loc, b := range base.Inlinees() {
		c.function(b, test.Inlinee(loc, b.name))
	}
	for loc, t := range test.Inlinees() {
		if base.Inlinee(loc, t.name) == nil {
			c.function(nil, t)
		}
	}
}

// entry compares two counts that stand for the given number of lines.
func (c *comparer) entry(base, test uint64, inBase, inTest bool, lines int) {
	c.samples.add(base, test, inBase, inTest)
	c.distance += math.Abs(share(base, c.baseSamples) - share(test, c.testSamples))
	c.HotLines.addMembers(lines, base >= c.baseHot, test >= c.testHot)
}
