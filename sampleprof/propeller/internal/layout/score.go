package layout

import "math/bits"

// The extended-TSP score of an order is a sum over the edges: each one's count, times what
// its placement is worth. A fall-through is worth the most. A jump is worth a tenth of that if it
// has no length, and less with each byte, down to nothing at its reach.
const (
	forwardReach  = 1024
	backwardReach = 640

	// jumpWorth is a multiple of both reaches, so that every worth is a whole number.
	jumpWorth        = 5120
	fallThroughWorth = 10 * jumpWorth
	// noJumpWorth is that of a fall-through that also saves the jump instruction.
	noJumpWorth = fallThroughWorth + fallThroughWorth/20
)

// A score is a sum of counts times worths, or a difference of such sums.
type score int64

// scoreBits is how many bits the counts of a graph may have in all, for a score to fit.
const scoreBits = 46

// score returns what e is worth if its source ends at one offset, and its target starts at another.
func (e *Edge) score(sourceEnd, targetStart int64) score {
	var worth int64
	distance := targetStart - sourceEnd
	switch {
	case distance == 0 && e.Kind == Conditional:
		worth = fallThroughWorth
	case distance == 0 && e.Kind == Unconditional:
		worth = noJumpWorth
	case distance >= 0:
		worth = max(forwardReach-distance, 0) * (jumpWorth / forwardReach)
	default:
		worth = max(backwardReach+distance, 0) * (jumpWorth / backwardReach)
	}
	return score(worth * int64(e.Count))
}

// scorable returns a copy of the edges that can change a score, with counts that cannot overflow it.
func scorable(edges []Edge) []Edge {
	var most uint64
	for _, e := range edges {
		most = max(most, e.Count)
	}
	shift := max(bits.Len64(most)+bits.Len(uint(len(edges)))-scoreBits, 0)
	kept := make([]Edge, 0, len(edges))
	for _, e := range edges {
		if e.Count > 0 && e.From != e.To {
			e.Count = max(e.Count>>shift, 1)
			kept = append(kept, e)
		}
	}
	return kept
}
