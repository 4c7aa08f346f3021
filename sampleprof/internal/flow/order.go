package flow

import (
	"slices"

	"github.com/pgokit/pgokit/sampleprof/internal/minheap"
)

// The work of one step may be a fixed amount, which lets small problems be as
// tangled as they like, and some more for each count. It is in multiplications.
const (
	fixedWork    = 4 << 20
	workPerCount = 200
)

// eliminationOrder returns the balances in the order in which to eliminate them,
// and for each the later balances that it is tied to by then. It always takes the
// one with the fewest ties, since eliminating it ties those to each other.
func eliminationOrder(p *Problem) (order []Balance, ties [][]Balance, err error) {
	budget := fixedWork + workPerCount*int64(p.NumCounts())
	g := newTieGraph(p.balances)
	for _, terms := range p.terms {
		budget -= int64(len(terms)) * int64(len(terms))
		if budget < 0 {
			return nil, nil, ErrTooTangled
		}
		for _, a := range terms {
			for _, b := range terms {
				g.tie(a.balance, b.balance)
			}
		}
	}
	var waiting minheap.Heap[Balance]
	for b, degree := range g.degree {
		waiting.Push(Balance(b), degree)
	}
	order = make([]Balance, 0, p.balances)
	ties = make([][]Balance, p.balances)
	for len(order) < p.balances {
		next, degree := waiting.Pop()
		if g.isGone[next] || degree != g.degree[next] {
			continue // It has been queued again since.
		}
		budget -= int64(degree) * int64(degree) / 2
		if budget < 0 {
			return nil, nil, ErrTooTangled
		}
		order = append(order, next)
		ties[next] = g.eliminate(next)
		for _, b := range ties[next] {
			waiting.Push(b, g.degree[b])
		}
	}
	return order, ties, nil
}

// A tieGraph has an edge between two balances that share an unknown.
type tieGraph struct {
	neighbours [][]Balance // some of which may be gone
	degree     []int       // the neighbours that are not
	isGone     []bool
	isTied     map[uint64]bool // by the pair of balances, the lower in the upper half
}

func newTieGraph(balances int) *tieGraph {
	const usualTies = 4
	g := &tieGraph{
		neighbours: make([][]Balance, balances),
		degree:     make([]int, balances),
		isGone:     make([]bool, balances),
		isTied:     make(map[uint64]bool, 2*balances),
	}
	var spare shortLists[Balance]
	for b := range g.neighbours {
		g.neighbours[b] = spare.next(usualTies)
	}
	return g
}

// tie adds an edge, if a is the lower of the two and there is none yet.
func (g *tieGraph) tie(a, b Balance) {
	pair := uint64(a)<<32 | uint64(b)
	if a >= b || g.isTied[pair] {
		return
	}
	g.isTied[pair] = true
	g.neighbours[a] = append(g.neighbours[a], b)
	g.neighbours[b] = append(g.neighbours[b], a)
	g.degree[a]++
	g.degree[b]++
}

// eliminate removes a balance, ties its neighbours to each other, and returns them.
func (g *tieGraph) eliminate(gone Balance) []Balance {
	g.isGone[gone] = true
	neighbours := slices.DeleteFunc(g.neighbours[gone], func(b Balance) bool { return g.isGone[b] })
	for _, a := range neighbours {
		g.degree[a]--
		for _, b := range neighbours {
			g.tie(a, b)
		}
	}
	return neighbours
}
