package preinline

import (
	"cmp"
	"maps"
	"slices"

	"github.com/pgokit/pgokit/internal/sat"
	"github.com/pgokit/pgokit/sampleprof/profgen/internal/ctxtree"
)

// callCounts are the calls in a context tree, by caller and callee.
type callCounts map[callerAndCallee]uint64

// The caller of a base context is nil.
type callerAndCallee struct{ caller, callee *ctxtree.Name }

func (c callCounts) add(node *ctxtree.Node) {
	key := callerAndCallee{node.Parent.Func, node.Func}
	c[key] = sat.Add(c[key], callCount(node))
}

// A vertex is a function in the call graph.
type vertex struct {
	fn    *ctxtree.Name
	edges []*edge // by the callee's name

	// For Tarjan's algorithm.
	visit, lowestReached int // 0 before it is visited
	done                 bool

	// For the order inside a component.
	group    *vertex // leads to the one vertex that stands for its tree of the forest
	incoming int     // the edges of the forest that end here, from vertices yet to be placed
	placed   bool
}

type edge struct {
	from, to *vertex
	count    uint64
	inForest bool
}

// topDown returns all functions, callers before their callees. Calls of up to
// coldCount are left out, which keeps the order steady from one recording to the
// next. The order is that of LLVM's ProfiledCallGraph and scc_member_iterator.
func topDown(counts callCounts, coldCount uint64) []*ctxtree.Name {
	var search componentSearch
	for _, v := range callGraph(counts, coldCount) {
		if v.visit == 0 {
			search.visit(v)
		}
	}
	slices.Reverse(search.bottomUp)
	return search.bottomUp
}

// callGraph returns the vertices by name.
func callGraph(counts callCounts, coldCount uint64) []*vertex {
	vertices := make(map[*ctxtree.Name]*vertex)
	for key := range counts {
		if vertices[key.callee] == nil {
			vertices[key.callee] = &vertex{fn: key.callee}
		}
	}
	for key, n := range counts {
		from := vertices[key.caller]
		isCold := coldCount > 0 && n <= coldCount
		if from != nil && !isCold {
			from.edges = append(from.edges, &edge{from: from, to: vertices[key.callee], count: n})
		}
	}
	byName := func(a, b *vertex) int { return cmp.Compare(a.fn.Text, b.fn.Text) }
	for _, v := range vertices {
		slices.SortFunc(v.edges, func(a, b *edge) int { return byName(a.to, b.to) })
	}
	return slices.SortedFunc(maps.Values(vertices), byName)
}

// A componentSearch is Tarjan's algorithm. It finds the strongly connected
// components, which are the groups of functions that call one another, each after
// all those that it calls.
type componentSearch struct {
	visits   int
	stack    []*vertex
	bottomUp []*ctxtree.Name
}

func (s *componentSearch) visit(v *vertex) {
	s.visits++
	v.visit = s.visits
	v.lowestReached = s.visits
	base := len(s.stack)
	s.stack = append(s.stack, v)
	for _, e := range v.edges {
		if e.to.visit == 0 {
			s.visit(e.to)
		}
		if !e.to.done {
			v.lowestReached = min(v.lowestReached, e.to.lowestReached)
		}
	}
	if v.lowestReached != v.visit {
		return
	}
	component := s.stack[base:]
	s.stack = s.stack[:base]
	slices.Reverse(component)
	for _, member := range slices.Backward(hotCallersFirst(component)) {
		member.done = true
		s.bottomUp = append(s.bottomUp, member.fn)
	}
}

// hotCallersFirst orders functions that call one another. It keeps the hottest
// calls that make no cycle, and sorts by those.
func hotCallersFirst(component []*vertex) []*vertex {
	if len(component) == 1 {
		return component
	}
	// Callees outside this component are done already, so these are the edges inside it.
	var edges []*edge
	for _, v := range component {
		v.group = v
		for _, e := range v.edges {
			if !e.to.done {
				edges = append(edges, e)
			}
		}
	}
	slices.SortStableFunc(edges, func(a, b *edge) int { return cmp.Compare(b.count, a.count) })
	markSpanningForest(edges)
	return sortForest(edges)
}

// markSpanningForest is Kruskal's algorithm, on edges that are sorted with the
// hottest first.
func markSpanningForest(edges []*edge) {
	for _, e := range edges {
		from := e.from.groupRoot()
		to := e.to.groupRoot()
		if from != to {
			from.group = to
			e.inForest = true
			e.to.incoming++
		}
	}
}

func (v *vertex) groupRoot() *vertex {
	for v.group != v {
		v.group = v.group.group
		v = v.group
	}
	return v
}

// sortForest is Kahn's algorithm: it places a vertex once all that call it in
// the forest are placed.
func sortForest(edges []*edge) []*vertex {
	var order []*vertex
	for _, e := range edges {
		if e.from.incoming == 0 && !e.from.placed {
			e.from.placed = true
			order = append(order, e.from)
		}
	}
	for i := 0; i < len(order); i++ {
		for _, e := range order[i].edges {
			if !e.inForest {
				continue
			}
			e.to.incoming--
			if e.to.incoming == 0 {
				order = append(order, e.to)
			}
		}
	}
	return order
}
