// Package flow finds the counts that fit some evidence best, among those that
// keep a set of balances such as "what enters this block leaves it".
//
// The evidence for a count x is a number of samples s, and the number c that one
// unit of x is expected to bring. If samples come at random, as Poisson's
// distribution describes, the likeliest counts are those that minimise
//
//	the sum of c*x - s*log(x)
//
// Left alone, each count would be s/c. The balances make it a convex problem with
// linear constraints, which a primal-dual interior-point method solves. Each of
// its steps solves one sparse system of equations with a row for each balance.
// Control-flow graphs are nearly trees, so that takes about linear time.
//
// A minimum-cost flow would do with less arithmetic. But it sends all of a flow
// one way wherever two ways cost the same, and a compiler then takes the other
// way for cold. Here every count stays positive, and doubt is shared.
package flow

import (
	"errors"
	"slices"
)

// ErrTooTangled reports a problem that would take far more than linear time.
var ErrTooTangled = errors.New("the balances are too tangled to solve")

// A Count is an unknown of a [Problem]. Counts are numbered from 0, as they are made.
type Count int

// A Balance is an equation of a [Problem]. Balances are numbered like counts.
type Balance int

// A term is the part that a count has in a balance.
type term struct {
	balance Balance
	factor  float64
}

// usualTerms is how many balances most counts are in: they leave one, and enter another.
const usualTerms = 2

// A Problem is some counts and the balances among them. The zero value has none.
type Problem struct {
	terms    [][]term // by count
	balances int
	spare    shortLists[term]
}

// Grow makes room for some more counts.
func (p *Problem) Grow(counts int) { p.terms = slices.Grow(p.terms, counts) }

// NewCount adds a count, which is in no balance yet.
func (p *Problem) NewCount() Count {
	p.terms = append(p.terms, p.spare.next(usualTerms))
	return Count(len(p.terms) - 1)
}

// NumCounts returns the number of counts.
func (p *Problem) NumCounts() int { return len(p.terms) }

// NewBalance adds the condition that the counts which enter it add up to those
// which leave it.
func (p *Problem) NewBalance() Balance {
	p.balances++
	return Balance(p.balances - 1)
}

// Enter adds a count to what enters a balance.
func (p *Problem) Enter(b Balance, c Count) { p.terms[c] = append(p.terms[c], term{b, 1}) }

// Leave adds a count to what leaves a balance.
func (p *Problem) Leave(b Balance, c Count) { p.terms[c] = append(p.terms[c], term{b, -1}) }

// Evidence is what is known of one count. Pieces of it add up, field by field.
type Evidence struct {
	// Samples were seen, and Cost are expected for each unit of the count.
	Samples, Cost float64
}

// Add adds another piece of evidence, of which only a share is to be trusted.
func (e *Evidence) Add(more Evidence, trust float64) {
	e.Samples += Mul(more.Samples, trust)
	e.Cost += Mul(more.Cost, trust)
}

// Mul returns a*b, rounded. Go fuses a bare product with a sum on some machines,
// so a result that must be the same on all of them has to use this.
func Mul(a, b float64) float64 { return float64(a * b) }
