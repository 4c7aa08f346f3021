package profgen

import (
	"fmt"
	"math"

	"github.com/pgokit/pgokit/elfload"
	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/lbr"
)

// This file has the notes of a report that tell how to record better.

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
	if wanted <= counts.Sampling().Samples {
		return 0
	}
	return wanted
}

func noteOnFewSamples(report *Report, counts *lbr.Counts) string {
	have := max(counts.Sampling().Samples, 1)
	return fmt.Sprintf("%d samples are too few for a sound profile; take at least %d more samples, "+
		"by recording %.1f times as long or at a higher rate",
		have, report.SamplesWanted-have, math.Ceil(10*float64(report.SamplesWanted)/float64(have))/10)
}

// notesOnCutStacks returns a note if the call stacks look cut for want of frame
// pointers. Short stacks alone do not show that, as a program may work in main and
// the leaves that it calls. So the code must agree: most of the functions that ran
// and that call others set up no frame.
func notesOnCutStacks(bin *elfload.File, counts *lbr.Counts) []string {
	if !counts.HasContexts() {
		return nil
	}
	var total, withoutCallers uint64
	for x := range counts.Contexts() {
		hasCallers := len(x.Callers()) > 0
		for _, n := range x.Ranges() {
			total = sat.Add(total, n)
			if !hasCallers {
				withoutCallers = sat.Add(withoutCallers, n)
			}
		}
	}
	const suspiciousPart = 4 // one in so many
	if withoutCallers < total/suspiciousPart {
		return nil
	}
	withFrame, withoutFrame := countFrames(bin, counts)
	if withoutFrame <= withFrame {
		return nil
	}
	return []string{fmt.Sprintf("call stacks look cut: %s of the counts have no caller, and %d of %d functions "+
		"that make calls keep no frame pointer; build with -fno-omit-frame-pointer",
		percent(withoutCallers, total), withoutFrame, withFrame+withoutFrame)}
}

// countFrames returns how many of the functions that ran and make calls set up a
// frame pointer, and how many do not.
func countFrames(bin *elfload.File, counts *lbr.Counts) (with, without int) {
	sizes := make(map[uint64]uint64) // by the function's address
	if main, ok := bin.Symbol("main"); ok {
		sizes[main.Addr] = main.Size
	}
	for r := range counts.Total().Ranges() {
		if sym, ok := bin.SymbolAt(r.Start); ok {
			sizes[sym.Addr] = sym.Size
		}
	}
	for start, size := range sizes {
		for inst := range bin.Insts(start, start+size) {
			if bin.SetsFramePointer(inst.Addr) {
				with++
				break
			}
			if bin.IsCall(inst.Addr) {
				without++
				break
			}
		}
	}
	return with, without
}

// noteFoldedStacks says what became of call stacks that were too many to keep whole.
func (r *Result) noteFoldedStacks() {
	if r.Counts == nil {
		return
	}
	folded, outerCalls := r.Counts.Folded()
	if folded == 0 {
		return
	}
	var total uint64
	for _, n := range r.Counts.Total().Ranges() {
		total = sat.Add(total, n)
	}
	r.Report.Notes = append(r.Report.Notes, fmt.Sprintf("the call stacks are too many to keep whole, so those of "+
		"%s of the weight were folded to their %d outermost and 2 innermost calls; "+
		"a larger CountOptions.MaxStackFrames keeps more", percent(folded, total), outerCalls))
}
