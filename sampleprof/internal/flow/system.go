package flow

import (
	"math"
	"slices"
)

// A system is the equations that give the changes of prices. Its matrix has a row
// for each balance, and is A S Aᵀ, where A has the factors of the counts and S their
// slopes. It is solved by factoring it as L D Lᵀ, with L triangular and D diagonal.
// Rows are numbered in the order of elimination.
type system struct {
	order []Balance

	// The entries of column j of L are entries[starts[j]:starts[j+1]], by row.
	starts  []int
	entries []entry
	// byRow has the same entries by row, each as its column and its index in entries.
	byRow    [][]entryPlace
	diagonal []float64

	// products say which entry of the matrix gets which slope.
	products []product
	work     []float64 // by row
}

type entry struct {
	row   int
	value float64
}

type entryPlace struct{ column, index int }

// A product is what a count adds to an element of the matrix.
type product struct {
	count   Count
	factor  float64
	element *float64
}

func newSystem(p *Problem) (*system, error) {
	order, ties, err := eliminationOrder(p)
	if err != nil {
		return nil, err
	}
	s := &system{
		order:    order,
		starts:   make([]int, 1, len(order)+1),
		byRow:    make([][]entryPlace, len(order)),
		diagonal: make([]float64, len(order)),
		work:     make([]float64, len(order)),
	}
	rowOf := make([]int, len(order))
	for row, b := range order {
		rowOf[b] = row
	}
	s.reserve(p, ties, rowOf)
	for column, b := range order {
		slices.SortFunc(ties[b], func(x, y Balance) int { return rowOf[x] - rowOf[y] })
		for _, later := range ties[b] {
			row := rowOf[later]
			s.byRow[row] = append(s.byRow[row], entryPlace{column, len(s.entries)})
			s.entries = append(s.entries, entry{row: row})
		}
		s.starts = append(s.starts, len(s.entries))
	}
	for c, terms := range p.terms {
		for _, a := range terms {
			for _, b := range terms {
				if row, column := rowOf[a.balance], rowOf[b.balance]; row >= column {
					s.products = append(s.products, product{Count(c), a.factor * b.factor, s.element(row, column)})
				}
			}
		}
	}
	return s, nil
}

// reserve makes room for all entries and products at once.
func (s *system) reserve(p *Problem, ties [][]Balance, rowOf []int) {
	entries, inRow := 0, make([]int, len(rowOf))
	for _, later := range ties {
		entries += len(later)
		for _, b := range later {
			inRow[rowOf[b]]++
		}
	}
	s.entries = make([]entry, 0, entries)
	places := make([]entryPlace, entries)
	for row, n := range inRow {
		s.byRow[row] = places[:0:n]
		places = places[n:]
	}
	products := 0
	for _, terms := range p.terms {
		products += len(terms) * (len(terms) + 1) / 2
	}
	s.products = make([]product, 0, products)
}

func (s *system) column(j int) []entry { return s.entries[s.starts[j]:s.starts[j+1]] }

// element returns the place of an element on or below the diagonal.
func (s *system) element(row, column int) *float64 {
	if row == column {
		return &s.diagonal[row]
	}
	entries := s.column(column)
	i, _ := slices.BinarySearchFunc(entries, row, func(e entry, row int) int { return e.row - row })
	return &entries[i].value
}

// solve replaces the right-hand side, which is by balance, with the solution.
func (s *system) solve(slopes, values []float64) {
	s.fill(slopes)
	s.factor()
	for row, b := range s.order {
		s.work[row] = values[b]
	}
	for j := range s.order {
		for _, e := range s.column(j) {
			s.work[e.row] -= Mul(e.value, s.work[j])
		}
	}
	for j, b := range slices.Backward(s.order) {
		s.work[j] /= s.diagonal[j]
		for _, e := range s.column(j) {
			s.work[j] -= Mul(e.value, s.work[e.row])
		}
		values[b] = s.work[j]
	}
}

// fill puts the matrix where its factors will be.
func (s *system) fill(slopes []float64) {
	clear(s.diagonal)
	for i := range s.entries {
		s.entries[i].value = 0
	}
	for _, p := range s.products {
		*p.element += Mul(p.factor, slopes[p.count])
	}
}

// leastPivot is the share of a diagonal element below which what elimination
// leaves of it is only the error of rounding.
const leastPivot = 1e-15

// factor replaces the matrix with L and D, column by column.
func (s *system) factor() {
	work := s.work // which the inner loop then need not load anew
	for j := range s.order {
		for _, e := range s.column(j) {
			work[e.row] = e.value
		}
		pivot := s.diagonal[j]
		for _, place := range s.byRow[j] {
			inRow := s.entries[place.index].value
			scaled := Mul(inRow, s.diagonal[place.column])
			pivot -= Mul(scaled, inRow)
			for _, e := range s.entries[place.index+1 : s.starts[place.column+1]] {
				work[e.row] -= Mul(scaled, e.value)
			}
		}
		if pivot <= Mul(leastPivot, s.diagonal[j]) {
			pivot = math.MaxFloat32 // This leaves the row's price as it is.
		}
		s.diagonal[j] = pivot
		entries := s.column(j)
		for i := range entries {
			entries[i].value = work[entries[i].row] / pivot
		}
	}
}
