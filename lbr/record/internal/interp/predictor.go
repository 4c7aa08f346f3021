package interp

import "math/bits"

// A Predictor estimates the time that branches take.
//
// Bursts begin at random moments, so slow code begins more of them than fast code
// that runs as often. Counts come out right only if a burst through slow code is
// shorter by as much, and in most programs the slow code is that whose branches the
// processor fails to predict. So a Predictor learns, as a processor does, which taken
// branch follows which, and charges for each surprise.
//
// The zero Predictor is ready to use. It is not safe for concurrent use.
type Predictor struct {
	// These hold the branch that last came after a target, and after a series of branches.
	afterTarget  [1 << targetBits]fingerprint
	afterHistory [1 << historyBits]fingerprint

	target  uint64 // of the last branch
	history uint32 // some bits of each of the last eight
}

// A fingerprint stands for a branch's source and target. It is never 0.
type fingerprint uint16

// The sizes of the tables keep them within the first levels of cache.
const (
	targetBits  = 12
	historyBits = 14
)

// The times of a taken branch, in the units of [Limits.Length].
const (
	takenCost    = 4
	surpriseCost = 100
)

// Cost returns the time of the next taken branch, and learns from it.
func (p *Predictor) Cost(branch Branch) int {
	actual := fingerprint(hash(branch.From^bits.RotateLeft64(branch.To, 20), 16) | 1)
	byTarget := &p.afterTarget[hash(p.target, targetBits)]
	byHistory := &p.afterHistory[hash(p.target<<32^uint64(p.history), historyBits)]
	isPredicted := *byTarget == actual || *byHistory == actual
	// A processor has seen all of the program, where bursts see little. What is new to them is no surprise.
	isNew := *byTarget == 0 && *byHistory == 0

	*byTarget = actual
	*byHistory = actual
	p.target = branch.To
	p.history = p.history<<4 ^ uint32(actual>>8)
	if isPredicted || isNew {
		return takenCost
	}
	return takenCost + surpriseCost
}

// hash returns a number of width bits that depends on all of x.
func hash(x uint64, width int) uint64 {
	const goldenRatio = 0x9e3779b97f4a7c15
	return x * goldenRatio >> (64 - width)
}
