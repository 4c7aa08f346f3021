package flow

import "math"

// A Solver improves the counts of a problem step by step. The evidence may change
// from one step to the next, so it can depend on the counts so far.
type Solver struct {
	problem *Problem
	system  *system

	counts []float64
	// prices are the multipliers of the balances. At the solution, a count's margin
	// is its cost less the prices of its balances, and also its samples over itself.
	prices, margins []float64

	// These hold the terms of one step.
	slopes, countChanges, marginChanges []float64
	priceChanges                        []float64
}

// NewSolver returns a solver that starts from a positive guess at each count. The
// guesses need not keep the balances, but some positive counts must. It keeps the
// problem and the guesses, and fails only with [ErrTooTangled].
func NewSolver(p *Problem, guesses []float64) (*Solver, error) {
	system, err := newSystem(p)
	if err != nil {
		return nil, err
	}
	n := p.NumCounts()
	return &Solver{
		problem:       p,
		system:        system,
		counts:        guesses,
		prices:        make([]float64, p.balances),
		margins:       make([]float64, n),
		slopes:        make([]float64, n),
		countChanges:  make([]float64, n),
		marginChanges: make([]float64, n),
		priceChanges:  make([]float64, p.balances),
	}, nil
}

// Value returns a count as it is so far. It is positive.
func (s *Solver) Value(c Count) float64 { return s.counts[c] }

// Step takes one step of Newton's method, given evidence with positive fields for
// each count. It reports whether the step was whole. The balances hold from the
// first whole step on.
func (s *Solver) Step(evidence []Evidence) (whole bool) {
	for c, margin := range s.margins {
		if margin == 0 {
			s.margins[c] = evidence[c].Samples / s.counts[c]
		}
	}
	s.findDirection(evidence)

	countStep := stepLength(s.counts, s.countChanges)
	advance(s.counts, s.countChanges, countStep)
	marginStep := stepLength(s.margins, s.marginChanges)
	advance(s.margins, s.marginChanges, marginStep)
	advance(s.prices, s.priceChanges, marginStep)
	return countStep == 1
}

// findDirection finds the changes that would solve the problem if it were linear.
func (s *Solver) findDirection(evidence []Evidence) {
	// First comes what each count would do if the prices stayed. Then the prices
	// change so that the balances hold.
	clear(s.priceChanges)
	for c, terms := range s.problem.terms {
		s.slopes[c] = s.counts[c] / s.margins[c]
		margin := evidence[c].Cost - sumOver(terms, s.prices)
		s.marginChanges[c] = margin - s.margins[c]
		s.countChanges[c] = evidence[c].Samples/s.margins[c] - Mul(s.slopes[c], margin)
		for _, t := range terms {
			s.priceChanges[t.balance] -= Mul(t.factor, s.counts[c]+s.countChanges[c])
		}
	}
	s.system.solve(s.slopes, s.priceChanges)
	for c, terms := range s.problem.terms {
		change := sumOver(terms, s.priceChanges)
		s.marginChanges[c] -= change
		s.countChanges[c] += Mul(s.slopes[c], change)
	}
}

// sumOver returns the sum of the values of a count's balances, each with its factor.
func sumOver(terms []term, byBalance []float64) float64 {
	var sum float64
	for _, t := range terms {
		sum += Mul(t.factor, byBalance[t.balance])
	}
	return sum
}

// maxShrinking is the share of a value that one step may take away.
const maxShrinking = 0.95

// stepLength returns the share of the changes that keeps all values positive.
func stepLength(values, changes []float64) float64 {
	length := 1.0
	for i, change := range changes {
		if math.IsNaN(change) || math.IsInf(change, 0) {
			return 0
		}
		if change < 0 {
			length = min(length, Mul(maxShrinking, values[i])/-change)
		}
	}
	return length
}

func advance(values, changes []float64, length float64) {
	if length == 0 {
		return
	}
	for i, change := range changes {
		values[i] += Mul(change, length)
	}
}
