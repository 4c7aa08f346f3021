package layout

import (
	"cmp"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
)

const (
	// maxClusterSize is that of a huge page. Functions that are further apart share nothing.
	maxClusterSize = 2 << 20
	// maxDilution is how many times less dense a cluster may become by a merge. Without a bound, one
	// large function that seldom runs would push its hot caller to the back.
	maxDilution = 8
)

// A cluster is functions that will lie side by side, as a linked list.
type cluster struct {
	Node // its functions together
	last int
	// leader leads towards the first function of the cluster, which leads to itself.
	leader int
	// next is the function after this one, or none.
	next int
}

const none = -1

// Functions returns an order of functions in which each follows soon after its most frequent
// caller, and the densest come first. Each pair of functions may have one call in each direction.
//
// Each function begins as a cluster of its own. From the hottest to the coldest, each then has its
// cluster appended to that of its most frequent caller. The clusters are sorted by density.
func Functions(functions []Node, calls []Edge) []int {
	clusters := make([]cluster, len(functions))
	byWeight := make([]int, len(functions))
	for i, f := range functions {
		clusters[i] = cluster{Node: f, last: i, leader: i, next: none}
		byWeight[i] = i
	}
	slices.SortStableFunc(byWeight, func(a, b int) int { return cmp.Compare(functions[b].Weight, functions[a].Weight) })

	commonest := commonestCalls(len(functions), calls)
	for _, callee := range byWeight {
		if commonest[callee].Count == 0 {
			continue
		}
		// Only its own turn can append a function to another, so the callee still leads its cluster.
		leader := leaderOf(clusters, commonest[callee].From)
		front, back := &clusters[leader], &clusters[callee]
		if leader == callee || !mayAppend(front.Node, back.Node) {
			continue
		}
		clusters[front.last].next = callee
		front.last = back.last
		front.Node = front.plus(back.Node)
		back.leader = leader
	}

	leaders := slices.DeleteFunc(byWeight, func(f int) bool { return clusters[f].leader != f })
	slices.SortStableFunc(leaders, func(a, b int) int { return densestFirst(clusters[a].Node, clusters[b].Node) })
	order := make([]int, 0, len(functions))
	for _, leader := range leaders {
		for f := leader; f != none; f = clusters[f].next {
			order = append(order, f)
		}
	}
	return order
}

// commonestCalls returns, for each of n functions, the most frequent call of it by another.
func commonestCalls(n int, calls []Edge) []Edge {
	commonest := make([]Edge, n)
	for _, call := range calls {
		best := &commonest[call.To]
		isBetter := call.Count > best.Count || call.Count == best.Count && call.From < best.From
		if isBetter && call.From != call.To {
			*best = call
		}
	}
	return commonest
}

// leaderOf returns the first function of f's cluster, and shortens the way there.
func leaderOf(clusters []cluster, f int) int {
	for clusters[f].leader != f {
		clusters[f].leader = clusters[clusters[f].leader].leader
		f = clusters[f].leader
	}
	return f
}

// mayAppend reports whether two clusters are small enough together, and neither is diluted too much.
func mayAppend(front, back Node) bool {
	merged := front.plus(back)
	tolerated := Node{Size: merged.Size, Weight: sat.Mul(merged.Weight, maxDilution)}
	dilutes := densestFirst(front, tolerated) < 0 || densestFirst(back, tolerated) < 0
	return merged.Size <= maxClusterSize && !dilutes
}
