package profgen

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
)

// A vertex is a function in the call graph of a context tree.
type vertex struct {
	fn    *name
	edges []*callEdge // by the callee's name

	visit, low int // of the search for cycles; 0 before it
	done       bool

	group    *vertex // of the spanning forest
	incoming int     // edges of that forest
}

type callEdge struct {
	from, to *vertex
	calls    uint64
	spans    bool // it is in the spanning forest
}

// callCounts are the calls in a context tree, by caller and callee. The caller
// of a base context is nil.
type callCounts map[[2]*name]uint64

func (c callCounts) add(node *contextTree) {
	key := [2]*name{node.parent.fn, node.fn}
	c[key] = sat.Add(c[key], callCount(node))
}

// topDown returns all functions, callers before their callees.
// Edges of up to cold calls are left out, which keeps the order steady from one
// recording to the next.
func topDown(calls callCounts, cold uint64) []*name {
	var order []*name
	var stack []*vertex
	visits := 0
	var search func(*vertex)
	search = func(v *vertex) { // Tarjan's algorithm
		visits++
		v.visit, v.low = visits, visits
		base := len(stack)
		stack = append(stack, v)
		for _, e := range v.edges {
			if e.to.visit == 0 {
				search(e.to)
			}
			if !e.to.done {
				v.low = min(v.low, e.to.low)
			}
		}
		if v.low == v.visit {
			cycle := stack[base:]
			stack = stack[:base]
			slices.Reverse(cycle)
			for _, member := range slices.Backward(hotCallersFirst(cycle)) {
				member.done = true
				order = append(order, member.fn)
			}
		}
	}
	for _, v := range callGraph(calls, cold) {
		if v.visit == 0 {
			search(v)
		}
	}
	slices.Reverse(order)
	return order
}

// callGraph returns the vertices by name.
func callGraph(calls callCounts, cold uint64) []*vertex {
	vertices := make(map[*name]*vertex)
	for key := range calls {
		if vertices[key[1]] == nil {
			vertices[key[1]] = &vertex{fn: key[1]}
		}
	}
	for key, n := range calls {
		if from := vertices[key[0]]; from != nil && (n > cold || cold == 0) {
			from.edges = append(from.edges, &callEdge{from: from, to: vertices[key[1]], calls: n})
		}
	}
	byName := func(a, b *vertex) int { return cmp.Compare(a.fn.text, b.fn.text) }
	for _, v := range vertices {
		slices.SortFunc(v.edges, func(a, b *callEdge) int { return byName(a.to, b.to) })
	}
	return slices.SortedFunc(maps.Values(vertices), byName)
}

// callCount returns how often a context was entered from its caller.
func callCount(node *contextTree) uint64 {
	caller, callee := node.parent.value.Function, node.value.Function
	if caller == nil || callee == nil {
		return 0
	}
	entries := callee.Head
	if entries == 0 {
		entries = callee.EntryEstimate()
	}
	return max(entries, caller.CallCount(node.site, node.fn.text))
}

// hotCallersFirst orders functions that call one another. It keeps the hottest
// calls that make no cycle, and sorts by those.
func hotCallersFirst(cycle []*vertex) []*vertex {
	if len(cycle) == 1 {
		return cycle
	}
	var edges []*callEdge
	for _, v := range cycle {
		v.group = v
		for _, e := range v.edges {
			if !e.to.done { // everything else that the cycle reaches is
				edges = append(edges, e)
			}
		}
	}
	slices.SortStableFunc(edges, func(a, b *callEdge) int { return cmp.Compare(b.calls, a.calls) })
	for _, e := range edges {
		if a, b := e.from.leader(), e.to.leader(); a != b {
			a.group, e.spans = b, true
			e.to.incoming++
		}
	}

	var order []*vertex
	for _, e := range edges {
		if e.from.incoming == 0 {
			e.from.incoming = -1 // taken
			order = append(order, e.from)
		}
	}
	for i := 0; i < len(order); i++ {
		for _, e := range order[i].edges {
			if e.spans {
				if e.to.incoming--; e.to.incoming == 0 {
					order = append(order, e.to)
				}
			}
		}
	}
	return order
}

func (v *vertex) leader() *vertex {
	for v.group != v {
		v.group = v.group.group
		v = v.group
	}
	return v
}
