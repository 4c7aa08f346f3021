package jumptable

import (
	"cmp"
	"math/bits"
	"slices"

	"github.com/pgokit/pgokit/internal/arch"
)

// A state is what is known before an instruction.
type state struct {
	regs [arch.MaxReg + 1]value
	// cells has the latest places in memory that were stored to or compared,
	// newest first. Code that is not optimised keeps its variables there.
	cells [4]cell
	flags comparison
}

// A cell is a place in memory, and its content. The zero cell is unused.
type cell struct {
	place arch.Operand // without a size
	value value
}

func placeOf(o arch.Operand) arch.Operand {
	o.Size = 0
	o.Signed = false
	return o
}

// A comparison is one of the value that has an id with a constant.
type comparison struct {
	id       uint32
	constant uint64
}

// step applies the effect of an instruction. It may give newID to one value.
func (s *state) step(e *arch.Effect, newID uint32) {
	if !e.KeepsFlags {
		s.flags = comparison{}
	}
	var result value
	switch e.Op {
	case arch.Move:
		result = s.evaluate(e.Operand, newID)
	case arch.Mask:
		result.limit = atMost(e.Constant, false)
		source := s.evaluate(e.Operand, newID)
		if source.limit.n != 0 && source.limit.n <= result.limit.n {
			result.limit = source.limit
		}
	case arch.Store:
		s.store(e.Operand, s.copyOf(e.Reg, newID))
	case arch.Compare:
		v := s.evaluate(e.Operand, newID)
		if e.Operand.InMemory {
			v.id = cmp.Or(v.id, newID)
			s.store(e.Operand, v)
		}
		s.flags = comparison{v.id, e.Constant}
	}
	s.forget(e.Writes)
	if e.Op == arch.Move || e.Op == arch.Mask {
		s.regs[e.Reg] = result
		s.regs[arch.NoReg] = value{}
	}
}

// copyOf returns the value of a register, which has an id from then on.
func (s *state) copyOf(r arch.Reg, newID uint32) value {
	if r != arch.NoReg && s.regs[r].id == 0 {
		s.regs[r].id = newID
	}
	return s.regs[r]
}

// evaluate returns the value of an operand.
func (s *state) evaluate(o arch.Operand, newID uint32) value {
	if o.InMemory {
		if i := s.findCell(placeOf(o)); i >= 0 {
			return s.cells[i].value.extended(o.Size, o.Signed)
		}
		return s.sum(o).loaded(o)
	}
	if o.Base == arch.NoReg && o.Shift == 0 && o.Offset == 0 && !o.IsAddress {
		return s.copyOf(o.Index, newID).extended(o.Size, o.Signed)
	}
	// An entry that is added to an address counts bytes, or instructions of four.
	const instShift = 2
	base, index := s.regs[o.Base], s.regs[o.Index].extended(o.Size, o.Signed)
	if o.Shift == 0 && base.kind == entry {
		base, index = index, base
	}
	if base.kind == address && index.kind == entry && index.base == 0 && (o.Shift == 0 || o.Shift == instShift) {
		index.shift = o.Shift
		return index.plus(base.addr + o.Offset)
	}
	return s.sum(o)
}

// sum returns the sum in an operand, which may select an element of a table.
func (s *state) sum(o arch.Operand) value {
	base, index := s.regs[o.Base], s.regs[o.Index]
	switch {
	case o.Base == arch.NoReg && o.Index == arch.NoReg:
		return constant(o)
	case o.Index == arch.NoReg:
		return base.plus(o.Offset)
	case o.Base == arch.NoReg:
		return index.asIndex(o.Shift).plus(o.Offset)
	}
	if o.Shift == 0 && index.kind == address && base.kind != address {
		base, index = index, base
	}
	switch base.kind {
	case address:
		return index.asIndex(o.Shift).plus(base.addr + o.Offset)
	case ambiguous:
		return value{form: base.form}
	}
	return value{}
}

func (s *state) findCell(place arch.Operand) int {
	return slices.IndexFunc(s.cells[:], func(c cell) bool { return c.place == place })
}

// store makes a cell the newest. It takes the room of the same place's, or of
// the oldest that holds no address.
func (s *state) store(o arch.Operand, v value) {
	i := s.findCell(placeOf(o))
	if i < 0 {
		i = len(s.cells) - 1
		for i > 1 && s.cells[i].value.kind == address {
			i--
		}
	}
	copy(s.cells[1:], s.cells[:i])
	s.cells[0] = cell{placeOf(o), v}
}

// forget drops what is known of some registers, and of the places that they name.
func (s *state) forget(regs arch.RegSet) {
	for left := uint64(regs); left != 0; left &= left - 1 {
		s.regs[bits.TrailingZeros64(left)] = value{}
	}
	for i := range s.cells {
		if place := &s.cells[i].place; regs.Has(place.Base) || regs.Has(place.Index) {
			s.cells[i] = cell{}
		}
	}
}

// call drops what a callee may change. An address in memory is taken to be a
// spilled register, which stays.
func (s *state) call(spec *arch.Spec) {
	s.forget(spec.CallerSaved)
	s.flags = comparison{}
	for i := range s.cells {
		if s.cells[i].value.kind != address {
			s.cells[i] = cell{}
		}
	}
}

// boundOn returns what a conditional jump tells of the compared value, on one of its ways.
func (s *state) boundOn(op arch.Op, taken bool) bound {
	switch {
	case s.flags.id == 0:
	case op == arch.IfBelowOrEqual && taken, op == arch.IfAbove && !taken:
		return atMost(s.flags.constant, true)
	case op == arch.IfBelow && taken, op == arch.IfAboveOrEqual && !taken:
		return atMost(s.flags.constant-1, true)
	}
	return bound{}
}

// narrow gives a bound to each copy of the compared value. It replaces that of
// an earlier comparison, which may have been of fewer bytes.
func (s *state) narrow(b bound) {
	if b.n == 0 {
		return
	}
	apply := func(v *value) {
		hasTighterMask := v.limit.n != 0 && v.limit.n < b.n && !v.limit.compared
		if v.id == s.flags.id && !hasTighterMask {
			v.limit = b
		}
	}
	for r := range s.regs {
		apply(&s.regs[r])
	}
	for i := range s.cells {
		apply(&s.cells[i].value)
	}
}

// join adds the state of another path, and reports whether that changed s.
func (s *state) join(other *state) (changed bool) {
	joinValue := func(v, with *value) {
		if *v != *with {
			joined := v.join(*with)
			changed = changed || joined != *v
			*v = joined
		}
	}
	for r := range s.regs {
		joinValue(&s.regs[r], &other.regs[r])
	}
	for i := range s.cells {
		var with value
		if j := other.findCell(s.cells[i].place); j >= 0 {
			with = other.cells[j].value
		}
		joinValue(&s.cells[i].value, &with)
	}
	if s.flags != other.flags && s.flags != (comparison{}) {
		s.flags = comparison{}
		changed = true
	}
	return changed
}
