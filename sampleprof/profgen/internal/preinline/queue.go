package preinline

import (
	"cmp"

	"github.com/pgokit/pgokit/sampleprof/profgen/internal/ctxtree"
)

// A call is a candidate for inlining.
type call struct {
	callee      *ctxtree.Node
	count, size uint64
}

// before puts first the callees that cost nothing, then the hottest, and then
// the smallest.
func (c call) before(other call) bool {
	order := cmp.Or(
		cmp.Compare(min(c.size, 1), min(other.size, 1)),
		cmp.Compare(other.count, c.count),
		cmp.Compare(c.size, other.size),
		cmp.Compare(other.callee.Func.GUID, c.callee.Func.GUID),
	)
	return order < 0
}

// A callQueue is a bottom-up binary heap. Equal calls of one function are common,
// and the size limit may fall among them. Package container/heap would yield them
// in another order than LLVM takes them in.
type callQueue []call

func (q *callQueue) push(c call) {
	*q = append(*q, c)
	q.rise(len(*q)-1, c)
}

// pop takes the best call. The hole that it leaves sinks to the bottom, and the
// last call rises from there.
func (q *callQueue) pop() call {
	best := (*q)[0]
	last := (*q)[len(*q)-1]
	heap := (*q)[:len(*q)-1]
	*q = heap
	if len(heap) == 0 {
		return best
	}
	hole := 0
	for 2*hole+1 < len(heap) {
		child := 2*hole + 1
		if child+1 < len(heap) && !heap[child].before(heap[child+1]) {
			child++
		}
		heap[hole] = heap[child]
		hole = child
	}
	q.rise(hole, last)
	return best
}

// rise puts c in the hole, or as far above it as it belongs.
func (q *callQueue) rise(hole int, c call) {
	heap := *q
	for hole > 0 {
		parent := (hole - 1) / 2
		if !c.before(heap[parent]) {
			break
		}
		heap[hole] = heap[parent]
		hole = parent
	}
	heap[hole] = c
}
