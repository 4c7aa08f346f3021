package callstacks

import (
	"iter"

	"github.com/pgokit/pgokit/internal/sat"
)

// share divides a weight among calls by the weight near each or, if none has
// any, evenly. It yields their addresses, with shares that add up to the weight
// and of which none is 0.
func share(calls []call, weight uint64) iter.Seq2[uint64, uint64] {
	return func(yield func(uint64, uint64) bool) {
		var partsLeft uint64
		for _, c := range calls {
			partsLeft = sat.Add(partsLeft, c.nearbyWeight)
		}
		var leastPart uint64
		if partsLeft == 0 {
			leastPart = 1
			partsLeft = uint64(len(calls))
		}
		weightLeft := weight
		for _, c := range calls {
			part := min(max(c.nearbyWeight, leastPart), partsLeft)
			if part == 0 {
				continue
			}
			n := sat.Scale(weightLeft, part, partsLeft)
			weightLeft -= n
			partsLeft -= part
			if n > 0 && !yield(c.addr, n) {
				return
			}
		}
	}
}
