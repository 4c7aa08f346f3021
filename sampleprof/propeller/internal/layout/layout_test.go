package layout

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// scoreOf computes an order's score from its definition.
func scoreOf(order []int, blocks []Node, edges []Edge) (total float64) {
	starts := make([]float64, len(blocks))
	var offset float64
	for _, b := range order {
		starts[b] = offset
		offset += float64(blocks[b].Size)
	}
	for _, e := range edges {
		distance := starts[e.To] - starts[e.From] - float64(blocks[e.From].Size)
		worth := 0.1 * max(1-max(distance/1024, -distance/640), 0)
		if distance == 0 {
			worth = [...]float64{Conditional: 1, Unconditional: 1.05, AlwaysTaken: 0.1}[e.Kind]
		}
		if e.From != e.To {
			total += worth * float64(e.Count)
		}
	}
	return total
}

// bestScore tries each order of the blocks from order[fixed] on.
func bestScore(order []int, fixed int, blocks []Node, edges []Edge) (best float64) {
	if fixed == len(order) {
		return scoreOf(order, blocks, edges)
	}
	for i := fixed; i < len(order); i++ {
		order[fixed], order[i] = order[i], order[fixed]
		best = max(best, bestScore(order, fixed+1, blocks, edges))
		order[fixed], order[i] = order[i], order[fixed]
	}
	return best
}

// randomGraph returns n nodes, each with two edges to the nodes that target picks.
func randomGraph(random *rand.Rand, n int, target func(from int) int) (nodes []Node, edges []Edge) {
	for from := range n {
		nodes = append(nodes, Node{Size: 1 + random.Uint64N(100), Weight: random.Uint64N(1000)})
		for range 2 {
			edges = append(edges, Edge{from, target(from), random.Uint64N(1000), EdgeKind(random.IntN(3))})
		}
	}
	return nodes, edges
}

func checkPermutation(t *testing.T, order []int, n int) {
	t.Helper()
	sorted := slices.Compact(slices.Sorted(slices.Values(order)))
	if len(order) != n || len(sorted) != n || sorted[0] != 0 || sorted[n-1] != n-1 {
		t.Fatalf("%v is no order of %d nodes", order, n)
	}
}

func TestBlocksComeCloseToTheBestOrder(t *testing.T) {
	const graphs, size = 300, 7
	random := rand.New(rand.NewPCG(1, 1))
	var got, best float64
	for range graphs {
		blocks, edges := randomGraph(random, size, func(int) int { return random.IntN(size) })
		order := Blocks(t.Context(), blocks, edges)
		checkPermutation(t, order, size)
		if order[0] != entry {
			t.Fatalf("the order %v displaces the entry", order)
		}
		got += scoreOf(order, blocks, edges)
		best += bestScore(order, 1, blocks, edges)
	}
	t.Logf("%.4f of the best score", got/best)
	if got < 0.98*best {
		t.Errorf("the orders have %.4f of the best score", got/best)
	}
}

// The gain of each merge that is made must be what it does to the score of its blocks.
func TestGainsAreExact(t *testing.T) {
	const size = 60
	random := rand.New(rand.NewPCG(2, 2))
	blocks, edges := randomGraph(random, size, func(int) int { return random.IntN(size) })
	within := func(order []int) float64 {
		inner := slices.DeleteFunc(slices.Clone(edges), func(e Edge) bool {
			return !slices.Contains(order, e.From) || !slices.Contains(order, e.To)
		})
		return scoreOf(order, blocks, inner)
	}
	p := newPlacer(blocks, scorable(edges))
	cuts := 0
	for m := range p.merges {
		want := within(m.blocks()) - within(m.cut.blocks) - within(m.whole.blocks)
		if got := float64(m.gain) / fallThroughWorth; math.Abs(got-want) > 1e-6 {
			t.Errorf("merging into %v gains %f, want %f", m.blocks(), got, want)
		}
		cuts += min(m.at, 1)
		p.apply(m)
	}
	if cuts == 0 {
		t.Error("no merge cut a chain")
	}
}

func TestBlocksAreDeterministic(t *testing.T) {
	const size = 4 * maxEagerLinks
	random := rand.New(rand.NewPCG(3, 3))
	blocks, edges := randomGraph(random, size, func(from int) int { return (from + 1) % size * random.IntN(2) })
	for i := range edges {
		edges[i].Count = math.MaxUint64 // for ties
	}
	want := Blocks(t.Context(), blocks, edges)
	checkPermutation(t, want, size)
	for range 3 {
		if got := Blocks(t.Context(), blocks, edges); !slices.Equal(got, want) {
			t.Fatalf("two orders of one graph:\n%v\n%v", got, want)
		}
	}
}

func TestFunctions(t *testing.T) {
	small := func(weights ...uint64) (nodes []Node) {
		for _, w := range weights {
			nodes = append(nodes, Node{Size: 100, Weight: w})
		}
		return nodes
	}
	call := func(from, to int, n uint64) Edge { return Edge{From: from, To: to, Count: n} }
	for _, tt := range []struct {
		name      string
		functions []Node
		calls     []Edge
		want      []int
	}{
		{"without calls, the densest first", []Node{{100, 50}, {10, 20}, {100, 70}}, nil, []int{1, 2, 0}},
		{"a chain follows its calls", small(30, 20, 10), []Edge{call(2, 1, 5), call(1, 0, 5)}, []int{2, 1, 0}},
		{"the commonest caller wins", small(50, 20, 10), []Edge{call(1, 0, 5), call(2, 0, 6)}, []int{2, 0, 1}},
		{"the hotter callee is nearer", small(10, 20, 30), []Edge{call(0, 1, 5), call(0, 2, 5)}, []int{0, 2, 1}},
		{"recursion", small(20, 10, 30), []Edge{call(0, 1, 5), call(1, 0, 5), call(2, 2, 9), call(0, 2, 1)}, []int{1, 0, 2}},
		{"a large cool callee stays away", []Node{{100, 100}, {10_000, 10}, {100, 50}}, []Edge{call(0, 1, 1)}, []int{0, 2, 1}},
		{"a large cool caller too", []Node{{100, 100}, {10_000, 10}, {100, 50}}, []Edge{call(1, 0, 1)}, []int{0, 2, 1}},
		{"no cluster outgrows a huge page", []Node{{maxClusterSize, 10}, {maxClusterSize, 20}}, []Edge{call(0, 1, 1)}, []int{1, 0}},
	} {
		t.Run(tt.name, func(t *testing.T) {
			if got := Functions(tt.functions, tt.calls); !slices.Equal(got, tt.want) {
				t.Errorf("Functions() = %v, want %v", got, tt.want)
			}
		})
	}
}

// BenchmarkBlocks has the shapes of function that cost the most.
func BenchmarkBlocks(b *testing.B) {
	const size = 10_000
	random := rand.New(rand.NewPCG(4, 4))
	run := func(name string, blocks []Node, edges []Edge) {
		b.Run(fmt.Sprintf("%s/blocks=%d", name, len(blocks)), func(b *testing.B) {
			for b.Loop() {
				Blocks(b.Context(), blocks, edges)
			}
		})
	}
	blocks, edges := randomGraph(random, size, func(int) int { return random.IntN(size) })
	run("jumps to anywhere", blocks, edges)

	var interpreter, checks, threaded []Edge
	for i := 2; i < size; i++ {
		n := 1 + random.Uint64N(1000)
		interpreter = append(interpreter, Edge{1, i, n, AlwaysTaken}, Edge{i, 1, n, Unconditional})
		checks = append(checks, Edge{i - 1, i, uint64(2*size - i), Conditional}, Edge{i, 1, 1, Conditional})
	}
	run("one switch", blocks, interpreter)
	run("checks with one way out", blocks, checks)

	const handlers = 256
	for i := range handlers * handlers {
		threaded = append(threaded, Edge{i / handlers, i % handlers, random.Uint64N(1000), AlwaysTaken})
	}
	run("threaded interpreter", blocks[:handlers], threaded)
}
