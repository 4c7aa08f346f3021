package x86

import (
	"math/bits"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
	"github.com/pgokit/pgokit/lbr/record/internal/interp/x86/decode"
)

// arithmeticRows has the arithmetic and logic of general registers.
func arithmeticRows() []row {
	return []row{
		{name: "add", run: add, shortcuts: addShortcuts},
		{name: "adc", run: addWithCarry},
		{name: "adcx", run: addThrough(carryFlag)},
		{name: "adox", run: addThrough(overflowFlag)},
		{name: "sub", run: subtract, traits: cancels, shortcuts: subtractShortcuts},
		{name: "sbb", run: subtractWithBorrow, traits: cancels},
		{name: "cmp", run: compare, traits: cancels, shortcuts: compareShortcuts},
		{name: "inc", run: increment, shortcuts: incrementShortcuts},
		{name: "dec", run: decrement, shortcuts: decrementShortcuts},
		{name: "neg", run: negate},

		{name: "and", run: and, shortcuts: andShortcuts},
		{name: "or", run: or, shortcuts: orShortcuts},
		{name: "xor", run: xor, traits: cancels, shortcuts: xorShortcuts},
		{name: "test", run: testBits, shortcuts: testShortcuts},
		{name: "not", run: func(m *Machine, in *inst) { m.write(in, in.dst, m.read(in, in.b).not()) }},

		{name: "mul", run: multiply, cost: multiplyCost},
		{name: "imul", run: multiplySigned, cost: multiplyCost},
		{name: "mulx", run: multiplyWithoutFlags, cost: multiplyCost},
		{name: "div", run: divide(divideUnsigned), cost: divideCost},
		{name: "idiv", run: divide(divideSigned), cost: divideCost},
	}
}

// sum returns a+b+carry, and sets all flags.
func (m *Machine) sum(a, b, carry value, size uint8) value {
	result := a.bits + b.bits + carry.bits
	carries := a.bits&b.bits | (a.bits|b.bits)&^result
	return m.setCarryFlags(derived(result, a.unknown|b.unknown|carry.unknown), carries, size)
}

// difference returns a-b-borrow, and sets all flags.
func (m *Machine) difference(a, b, borrow value, size uint8) value {
	result := a.bits - b.bits - borrow.bits
	borrows := b.bits&^a.bits | (b.bits|^a.bits)&result
	return m.setCarryFlags(derived(result, a.unknown|b.unknown|borrow.unknown), borrows, size)
}

// setCarryFlags sets all flags for a result, which it returns. Bit i of carries is
// the carry or borrow out of bit i.
func (m *Machine) setCarryFlags(result value, carries uint64, size uint8) value {
	top := carries << unusedBits(size)
	m.flags = resultFlags(result.bits, size) |
		flagSet(top>>63)*carryFlag |
		flagSet((top^top<<1)>>63)*overflowFlag |
		flagSet(carries>>3&1)*adjustFlag
	m.unknownFlags = allFlags & flagSet(result.unknown)
	return result
}

func add(m *Machine, in *inst) {
	m.write(in, in.dst, m.sum(m.read(in, in.a), m.read(in, in.b), known(0), in.dst.Size))
}

func addWithCarry(m *Machine, in *inst) {
	m.write(in, in.dst, m.sum(m.read(in, in.a), m.read(in, in.b), m.flag(carryFlag), in.dst.Size))
}

// addThrough adds with one flag as the carry, and leaves the others alone.
func addThrough(which flagSet) handler {
	return func(m *Machine, in *inst) {
		flags, unknownFlags := m.flags, m.unknownFlags
		m.write(in, in.dst, m.sum(m.read(in, in.a), m.read(in, in.b), m.flag(which), in.dst.Size))
		carry := m.flag(carryFlag)
		m.setFlags(flags, unknownFlags)
		m.setFlag(which, carry)
	}
}

func subtract(m *Machine, in *inst) {
	m.write(in, in.dst, m.difference(m.read(in, in.a), m.read(in, in.b), known(0), in.dst.Size))
}

func subtractWithBorrow(m *Machine, in *inst) {
	m.write(in, in.dst, m.difference(m.read(in, in.a), m.read(in, in.b), m.flag(carryFlag), in.dst.Size))
}

func compare(m *Machine, in *inst) {
	m.difference(m.read(in, in.a), m.read(in, in.b), known(0), in.dst.Size)
}

func increment(m *Machine, in *inst) {
	carry := m.flag(carryFlag)
	m.write(in, in.dst, m.sum(m.read(in, in.dst), known(1), known(0), in.dst.Size))
	m.setFlag(carryFlag, carry)
}

func decrement(m *Machine, in *inst) {
	carry := m.flag(carryFlag)
	m.write(in, in.dst, m.difference(m.read(in, in.dst), known(1), known(0), in.dst.Size))
	m.setFlag(carryFlag, carry)
}

func negate(m *Machine, in *inst) {
	m.write(in, in.dst, m.difference(known(0), m.read(in, in.dst), known(0), in.dst.Size))
}

// writeWithFlags writes the result of a logical operation, and sets the flags by it.
func (m *Machine) writeWithFlags(in *inst, result value) {
	m.setResultFlags(result, in.dst.Size)
	m.write(in, in.dst, result)
}

func and(m *Machine, in *inst) { m.writeWithFlags(in, m.read(in, in.a).and(m.read(in, in.b))) }

func or(m *Machine, in *inst) { m.writeWithFlags(in, m.read(in, in.a).or(m.read(in, in.b))) }

func xor(m *Machine, in *inst) { m.writeWithFlags(in, m.read(in, in.a).xor(m.read(in, in.b))) }

func testBits(m *Machine, in *inst) {
	m.setResultFlags(m.read(in, in.a).and(m.read(in, in.b)), in.dst.Size)
}

// halves returns the registers that hold an integer of twice size bytes.
func halves(size uint8) (high, low decode.Operand) {
	if size == 1 {
		return ah, general(decode.RAX, 1)
	}
	return general(decode.RDX, size), general(decode.RAX, size)
}

// product returns the two halves of the product of unsigned integers of size bytes.
func product(a, b value, size uint8) (high, low value) {
	highBits, _ := bits.Mul64(a.bits<<unusedBits(size), b.bits)
	return derived(highBits, a.unknown|b.unknown), derived(a.bits*b.bits, a.unknown|b.unknown)
}

func (m *Machine) setProductFlags(overflows bool, result value) {
	const defined = carryFlag | overflowFlag
	m.setFlags(defined.when(overflows), allFlags&^defined.when(result.isKnown()))
}

func multiply(m *Machine, in *inst) {
	highRegister, lowRegister := halves(in.b.Size)
	high, low := product(m.read(in, lowRegister), m.read(in, in.b), in.b.Size)
	m.setProductFlags(high.bits != 0, low)
	m.write(in, lowRegister, low)
	m.write(in, highRegister, high)
}

func multiplyWithoutFlags(m *Machine, in *inst) {
	high, low := product(m.read(in, general(decode.RDX, in.dst.Size)), m.read(in, in.b), in.dst.Size)
	m.write(in, in.a, low)
	m.write(in, in.dst, high)
}

func multiplySigned(m *Machine, in *inst) {
	size := in.dst.Size
	highRegister, lowRegister := halves(size)
	first, dst := in.a, in.dst
	widens := in.operands == 1
	if widens {
		first, dst = lowRegister, lowRegister
	}
	a := m.read(in, first)
	b := m.read(in, in.b)
	high, low := product(a, b, size)
	// Read as unsigned, a negative factor adds the other factor to the high half.
	high.bits -= b.bits&allOnesIf(signed(a.bits, size) < 0) + a.bits&allOnesIf(signed(b.bits, size) < 0)
	m.setProductFlags(signed(high.bits, size) != signed(low.bits, size)>>63, low)
	m.write(in, dst, low)
	if widens {
		m.write(in, highRegister, high)
	}
}

// A divider divides an integer of twice size bytes. It is not ok if the quotient does not fit in size bytes.
type divider func(high, low, divisor uint64, size uint8) (quotient, remainder uint64, ok bool)

func divide(divider divider) handler {
	return func(m *Machine, in *inst) {
		highRegister, lowRegister := halves(in.b.Size)
		high := m.read(in, highRegister)
		low := m.read(in, lowRegister)
		divisor := m.read(in, in.b)
		unknownInputs := high.unknown | low.unknown | divisor.unknown
		quotient, remainder, ok := divider(high.bits, low.bits, divisor.bits, in.b.Size)
		if !ok && unknownInputs == 0 || divisor == known(0) {
			m.end(in, interp.Fault)
			return
		}
		m.write(in, lowRegister, derived(quotient, unknownInputs))
		m.write(in, highRegister, derived(remainder, unknownInputs))
		m.unknownFlags = allFlags
	}
}

func divideUnsigned(high, low, divisor uint64, size uint8) (quotient, remainder uint64, ok bool) {
	if high >= divisor {
		return 0, 0, false
	}
	if size < 8 {
		high, low = 0, high<<(8*size)|low
	}
	quotient, remainder = bits.Div64(high, low, divisor)
	return quotient, remainder, true
}

func divideSigned(high, low, divisor uint64, size uint8) (quotient, remainder uint64, ok bool) {
	mask := lowBytes(size)
	negativeDividend := signed(high, size) < 0
	negativeDivisor := signed(divisor, size) < 0
	if negativeDividend {
		high = (^high + oneIf(low == 0)) & mask
		low = -low & mask
	}
	if negativeDivisor {
		divisor = -divisor & mask
	}
	quotient, remainder, ok = divideUnsigned(high, low, divisor, size)
	negativeQuotient := negativeDividend != negativeDivisor
	ok = ok && quotient <= mask>>1+oneIf(negativeQuotient)
	if negativeQuotient {
		quotient = -quotient
	}
	if negativeDividend {
		remainder = -remainder
	}
	return quotient, remainder, ok
}
