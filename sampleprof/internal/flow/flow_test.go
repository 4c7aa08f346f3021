package flow_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pgokit/pgokit/sampleprof/internal/flow"
)

func solve(p *flow.Problem, evidence []flow.Evidence) (*flow.Solver, error) {
	solver, err := flow.NewSolver(p, slices.Repeat([]float64{1}, p.NumCounts()))
	if err != nil {
		return nil, err
	}
	for range 100 {
		solver.Step(evidence)
	}
	return solver, nil
}

// A block's samples suggest a count of 100, and those of its two successors 60 and 20.
func Example() {
	var p flow.Problem
	before, left, right := p.NewCount(), p.NewCount(), p.NewCount()
	branch := p.NewBalance()
	p.Enter(branch, before)
	p.Leave(branch, left)
	p.Leave(branch, right)

	solver, err := solve(&p, []flow.Evidence{{Samples: 100, Cost: 1}, {Samples: 60, Cost: 1}, {Samples: 20, Cost: 1}})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Printf("%.1f = %.1f + %.1f\n", solver.Value(before), solver.Value(left), solver.Value(right))
	// Output: 90.0 = 67.5 + 22.5
}

// All counts of a chain are equal, and so each is all samples over all costs.
func TestAChainPoolsItsEvidence(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var p flow.Problem
	var evidence []flow.Evidence
	var all flow.Evidence
	for i := range 1000 {
		count := p.NewCount()
		evidence = append(evidence, flow.Evidence{Samples: 1 + 1000*random.Float64(), Cost: 1 + random.Float64()})
		all.Add(evidence[i], 1)
		if i > 0 {
			link := p.NewBalance()
			p.Enter(link, count-1)
			p.Leave(link, count)
		}
	}
	solver, err := solve(&p, evidence)
	if err != nil {
		t.Fatal(err)
	}
	for c := range flow.Count(p.NumCounts()) {
		if got, want := solver.Value(c), all.Samples/all.Cost; math.Abs(got/want-1) > 1e-9 {
			t.Fatalf("count %d is %v, want %v", c, got, want)
		}
	}
}

// walks returns a random network, and the counts of its edges after some random walks
// through it. An edge leads at most span nodes onward.
func walks(nodes, span int) (*flow.Problem, []float64) {
	random := rand.New(rand.NewPCG(3, 4))
	p := new(flow.Problem)
	for range nodes {
		p.NewBalance()
	}
	var counts []float64
	edges := make(map[[2]int]flow.Count)
	for range 20 {
		for from := -1; from < nodes; {
			to := min(from+1+random.IntN(span), nodes)
			edge, ok := edges[[2]int{from, to}]
			if !ok {
				edge = p.NewCount()
				edges[[2]int{from, to}] = edge
				counts = append(counts, 0)
				if from >= 0 {
					p.Leave(flow.Balance(from), edge)
				}
				if to < nodes {
					p.Enter(flow.Balance(to), edge)
				}
			}
			counts[edge]++
			from = to
		}
	}
	return p, counts
}

func TestEvidenceThatIsAFlowIsKept(t *testing.T) {
	p, want := walks(500, 6)
	var evidence []flow.Evidence
	for c, count := range want {
		cost := float64(1 + c%7)
		evidence = append(evidence, flow.Evidence{Samples: count * cost, Cost: cost})
	}
	solver, err := solve(p, evidence)
	if err != nil {
		t.Fatal(err)
	}
	for c := range want {
		if got := solver.Value(flow.Count(c)); math.Abs(got-want[c]) > 1e-6 {
			t.Fatalf("count %d is %v, want %v", c, got, want[c])
		}
	}
}

func TestATangleIsRefused(t *testing.T) {
	const nodes = 3000
	random := rand.New(rand.NewPCG(5, 6))
	var p flow.Problem
	for range nodes {
		p.NewBalance()
	}
	for range 4 * nodes {
		edge := p.NewCount()
		p.Leave(flow.Balance(random.IntN(nodes)), edge)
		p.Enter(flow.Balance(random.IntN(nodes)), edge)
	}
	if _, err := solve(&p, nil); !errors.Is(err, flow.ErrTooTangled) {
		t.Errorf("got the error %v, want ErrTooTangled", err)
	}
}
