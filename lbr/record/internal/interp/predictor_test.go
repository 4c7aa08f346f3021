package interp

import (
	"math/rand/v2"
	"testing"
)

func TestPredictorChargesForSurprises(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	tests := []struct {
		name        string
		arm         func(round int) int // which of a switch's arms a loop takes
		least, most float64             // surprises in a round
	}{
		{"always the same", func(int) int { return 0 }, 0, 0},
		{"in a short cycle", func(round int) int { return []int{0, 1, 0, 2}[round%4] }, 0, 0.01},
		{"one of two at random", func(int) int { return random.IntN(2) }, 0.2, 0.5},
		{"one of many at random", func(int) int { return random.IntN(50) }, 0.9, 1.1},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			const rounds = 10_000
			var p Predictor
			cost := 0
			for round := range rounds {
				arm := 0x2000 + 0x40*uint64(test.arm(round))
				cost += p.Cost(Branch{From: 0x1010, To: arm})
				cost += p.Cost(Branch{From: arm + 0x20, To: 0x1000})
			}
			surprises := float64(cost-2*rounds*takenCost) / surpriseCost / rounds
			if surprises < test.least || surprises > test.most {
				t.Errorf("%.3f surprises in a round, want from %v to %v", surprises, test.least, test.most)
			}
		})
	}
}

func TestBranchesUseUpABurst(t *testing.T) {
	var b Burst
	b.Reset(Limits{Length: 100, Effort: 100, Predictor: new(Predictor)})
	b.Taken(Branch{From: 0x1010, To: 0x1000})
	if want := 100 - takenCost; b.Left() != want {
		t.Errorf("Left() = %d, want %d", b.Left(), want)
	}
}
