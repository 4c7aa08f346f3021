package x86

import "math"

// fusedRows has the instructions that multiply and add with one rounding.
func fusedRows() []row {
	var rows []row
	for _, kind := range []struct {
		name, suffixes string
		productSign    float64
		addendSigns    [2]float64 // in even and odd lanes
	}{
		{"vfmadd", "ps pd ss sd", +1, [2]float64{+1, +1}},
		{"vfmsub", "ps pd ss sd", +1, [2]float64{-1, -1}},
		{"vfnmadd", "ps pd ss sd", -1, [2]float64{+1, +1}},
		{"vfnmsub", "ps pd ss sd", -1, [2]float64{-1, -1}},
		{"vfmaddsub", "ps pd", +1, [2]float64{-1, +1}},
		{"vfmsubadd", "ps pd", +1, [2]float64{+1, -1}},
	} {
		// The digits name the operands: the two factors, and then the addend.
		for _, digits := range []string{"132", "213", "231"} {
			run := floating(allThree, func(l *floatLane) uint64 {
				operands := [...]uint64{l.old, l.a, l.b}
				l.a = operands[digits[0]-'1']
				l.b = operands[digits[1]-'1']
				l.old = operands[digits[2]-'1']
				return l.fuse(kind.productSign, kind.addendSigns[l.index%2])
			})
			fused := row{name: kind.name + digits + "*", run: run, cost: floatCost}
			rows = append(rows, shaped(kind.suffixes, fused)...)
		}
	}
	return rows
}

// fuse returns a*b + old, with the given signs.
func (l *floatLane) fuse(productSign, addendSign float64) uint64 {
	a := float64(productSign * l.number(l.a))
	b := l.number(l.b)
	addend := float64(addendSign * l.number(l.old))
	product := float64(a * b)
	if math.IsNaN(a) && math.IsNaN(b) || math.IsNaN(product) && math.IsNaN(addend) {
		// Processors differ in which of several NaNs they return.
		l.events |= undefined
	}
	if l.from.size == 8 {
		return l.round(math.FMA(a, b, addend))
	}
	return l.round(sumRoundedToOdd(product, addend))
}

// sumRoundedToOdd returns the sum if that is exact, and otherwise its neighbour whose
// last bit is set. Rounding that to float32 gives the same as rounding the exact sum.
func sumRoundedToOdd(x, y float64) float64 {
	sum := x + y
	partOfY := sum - x
	lost := (x - (sum - partOfY)) + (y - partOfY)
	if lost == 0 || math.IsNaN(lost) || math.Float64bits(sum)%2 == 1 {
		return sum
	}
	return math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
}
