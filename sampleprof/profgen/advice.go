package profgen

import (
	"fmt"
	"math"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
)

// This file has the notes of a report on the limits of time samples.

// samplesWanted returns how many time samples would make a sound profile, if that
// is more than the counts have, and otherwise 0.
//
// Chance puts some of the samples in the wrong place. A piece of code that takes n
// of them is off by about 0.8√n, half of which is too many and half too few. The
// sum over all pieces shrinks with the square root of the samples. Code that took
// no sample yet is not in it, so the result is the least that will do.
func samplesWanted(counts *lbr.Counts) uint64 {
	const (
		pieceSize     = 64 // bytes, or a few basic blocks
		errorPerRoot  = 0.4
		toleratedLoss = 0.1
		leastSamples  = 1000
	)
	var pieces []float64
	var total float64
	lastPiece := uint64(math.MaxUint64)
	for r, weight := range counts.Total().Ranges() {
		if piece := r.Start / pieceSize; piece != lastPiece {
			pieces = append(pieces, 0)
			lastPiece = piece
		}
		pieces[len(pieces)-1] += float64(weight)
		total += float64(weight)
	}
	var roots float64
	for _, weight := range pieces {
		roots += math.Sqrt(weight / total)
	}
	rootOfWanted := roots * errorPerRoot / toleratedLoss
	wanted := max(uint64(rootOfWanted*rootOfWanted), leastSamples)
	// The figure is rough, so it is rounded up, and a small shortfall is none.
	const step, toleratedShortfall = 100, 5 // samples, and one part in so many
	if wanted-wanted/toleratedShortfall <= counts.Sampling().Samples {
		return 0
	}
	return (wanted + step - 1) / step * step
}

func noteOnFewSamples(wanted uint64, counts *lbr.Counts) string {
	have := max(counts.Sampling().Samples, 1)
	return fmt.Sprintf("%d samples are too few for a sound profile; take at least %d more samples, "+
		"by recording %.1f times as long or at a higher rate",
		have, wanted-have, math.Ceil(10*float64(wanted)/float64(have))/10)
}

// noteFoldedStacks says what became of call stacks that were too many to keep whole.
func (r *Result) noteFoldedStacks() {
	folded, outerCalls := r.Counts.Folded()
	if folded == 0 {
		return
	}
	total := sat.Sum(r.Counts.Total().Ranges())
	r.Report.Notes = append(r.Report.Notes, fmt.Sprintf("the call stacks are too many to keep whole, so those of "+
		"%s of the weight were folded; they keep their 2 innermost calls, and %d of the outermost. "+
		"A larger CountOptions.MaxStackFrames keeps more", percent(folded, total), outerCalls))
}

func (c compromises) notes() []string {
	var notes []string
	if c.halvings > 0 {
		notes = append(notes, fmt.Sprintf(
			"the counts were halved to fit a compiler's 32 bits; a weight of %d restores them", uint64(1)<<c.halvings))
	}
	for _, name := range c.withoutFlow {
		notes = append(notes, name+" is too large or too tangled for a flow, so its blocks go by their samples alone")
	}
	if len(c.sourceNames) > 0 {
		notes = append(notes, noteOnSourceNames(c.sourceNames))
	}
	return slices.Concat(notes, c.compiler, c.folding)
}

func noteOnSourceNames(names []string) string {
	some := names[0]
	if len(names) > 1 {
		some += fmt.Sprintf(" and %d more", len(names)-1)
	}
	return "the debug information has no linkage name for " + some + ", so clang and rustc will not find their " +
		"counts; add -fdebug-info-for-profiling with clang, or set debug = true with cargo " +
		"(GCC writes none for a static function)"
}
