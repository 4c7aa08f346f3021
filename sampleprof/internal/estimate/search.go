package estimate

import "github.com/pgokit/pgokit/sampleprof/internal/minheap"

// noNode stands for no node of a graph.
const noNode = -1

// A search finds the cheapest paths from some nodes of a graph to all others, by
// Dijkstra's method. A path costs what its nodes do, but for the one that it starts at.
type search struct {
	neighbours [][]int
	costs      []int

	isFound  []bool
	distance []int
	previous []int // the node before each on its path, or noNode at the start
	order    []int // the nodes that are found, each after the one before it
	waiting  minheap.Heap[int]
	isQueued []bool
}

func newSearch(neighbours [][]int, costs []int) *search {
	n := len(costs)
	return &search{
		neighbours: neighbours,
		costs:      costs,
		isFound:    make([]bool, n),
		distance:   make([]int, n),
		previous:   make([]int, n),
		order:      make([]int, 0, n),
		isQueued:   make([]bool, n),
	}
}

// startAt lets paths begin at a node, for some cost.
func (s *search) startAt(node, cost int) { s.offer(node, noNode, cost) }

func (s *search) offer(node, previous, distance int) {
	if s.isFound[node] || s.isQueued[node] && s.distance[node] <= distance {
		return
	}
	s.isQueued[node] = true
	s.distance[node] = distance
	s.previous[node] = previous
	s.waiting.Push(node, distance)
}

// run finds all nodes that the starts so far lead to. It can be called again after
// more starts, and then leaves the paths that it has found as they are.
func (s *search) run() {
	for s.waiting.Len() > 0 {
		node, distance := s.waiting.Pop()
		if s.isFound[node] {
			continue
		}
		s.isFound[node] = true
		s.order = append(s.order, node)
		for _, next := range s.neighbours[node] {
			s.offer(next, node, distance+s.costs[next])
		}
	}
}

// markPaths marks the nodes on the path to each node that is wanted.
func (s *search) markPaths(isWanted, isMarked []bool) {
	isOnPath := make([]bool, len(isWanted))
	for wanted := range isWanted {
		if !isWanted[wanted] || !s.isFound[wanted] {
			continue
		}
		for node := wanted; node != noNode && !isOnPath[node]; node = s.previous[node] {
			isOnPath[node] = true
			isMarked[node] = true
		}
	}
}
