package jumptable

import "github.com/pgokit/pgokit/internal/arch"

// A value is what is known of the content of a register, or of a place in memory.
type value struct {
	form
	// count bounds the index in the form.
	count bound
	// limit bounds the value itself.
	limit bound
	// id is the same for copies of one value, so that a comparison of one bounds
	// them all. It is 0 if no copy is known.
	id uint32
}

// A form says how a value was computed from addresses and an unknown index.
type form struct {
	addr, base  uint64
	kind        kind
	stride      uint8
	size, shift uint8
	signed      bool
}

type kind uint8

const (
	unknown   kind = iota
	address        // addr
	element        // addr + stride*index
	entry          // base + (the size bytes at addr + stride*index)<<shift
	ambiguous      // different forms on different paths
)

// A bound says that a number is below n. The zero bound says nothing.
type bound struct {
	n uint16
	// compared says that it is from a comparison, which tells a table's length.
	// A mask may allow more than there is.
	compared bool
}

// maxEntries is the length of the longest table.
const maxEntries = 1<<16 - 1

// atMost returns the bound of a number that is no greater than highest.
func atMost(highest uint64, compared bool) bound {
	if highest >= maxEntries {
		return bound{}
	}
	return bound{uint16(highest + 1), compared}
}

// join returns the bound that holds if either does.
func (b bound) join(other bound) bound {
	if b.n == 0 || other.n == 0 {
		return bound{}
	}
	return bound{max(b.n, other.n), b.compared && other.compared}
}

// join returns what is known where two paths meet.
//
// A known form wins over an unknown one. A compiler relies on the address of a
// table only if every path brings it, so a path that does not is one that
// cannot be taken, such as that on from a call that never returns.
func (v value) join(other value) value {
	switch {
	case v.form == other.form:
		v.count = v.count.join(other.count)
	case v.kind == unknown:
		v.form = other.form
		v.count = other.count
	case other.kind != unknown:
		v.form = form{kind: ambiguous}
		v.count = bound{}
	}
	v.limit = v.limit.join(other.limit)
	if v.id != other.id {
		v.id = 0
	}
	return v
}

// constant returns the value of an operand that has no registers.
func constant(o arch.Operand) value {
	// Linux maps nothing lower at a fixed address.
	const minAddress = 1 << 16
	if o.IsAddress || o.Offset >= minAddress {
		return value{form: form{kind: address, addr: o.Offset}}
	}
	return value{}
}

// extended returns the low size bytes of v, extended to a register.
func (v value) extended(size uint8, signed bool) value {
	if v.kind != entry || size > v.size || size == pointerSize {
		return v
	}
	if size < v.size || v.base != 0 {
		v.form = form{}
		v.count = bound{}
		return v
	}
	v.signed = signed
	return v
}

// asIndex returns v<<shift, as an offset in a table.
func (v value) asIndex(shift uint8) value {
	const maxShift = 6
	switch {
	case shift > maxShift:
		return value{}
	case shift == 0 && v.kind == element:
		return v
	}
	return value{form: form{kind: element, stride: 1 << shift}, count: v.limit}
}

// plus returns the sum of v and a constant.
func (v value) plus(offset uint64) value {
	sum := value{form: v.form, count: v.count}
	switch v.kind {
	case address, element:
		sum.addr += offset
	case entry:
		sum.base += offset
	}
	return sum
}

// loaded returns what an operand reads at the address v.
func (v value) loaded(o arch.Operand) value {
	switch {
	case v.kind == ambiguous:
		return value{form: v.form}
	case v.kind == address && o.Size < pointerSize:
		// gcc keeps a table even if it comes to know the index.
		f := form{kind: entry, addr: v.addr, size: o.Size, signed: o.Signed}
		return value{form: f, count: atMost(0, true)}
	case v.kind != element || v.stride < o.Size:
		return value{}
	}
	f := form{kind: entry, addr: v.addr, stride: v.stride, size: o.Size, signed: o.Signed}
	return value{form: f, count: v.count}
}
