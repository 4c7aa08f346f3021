package arm64

import (
	"hash/crc32"
	"math/bits"

	"github.com/pgokit/pgokit/lbr/record/internal/interp/arm64/lane"
)

// write puts an instruction's result in its general register.
func (s *state) write(in *inst, value uint64) { s.setX(in.d, value&in.mask) }

// source returns a general register as the instruction's type has it.
func (s *state) source(in *inst, number uint8) uint64 {
	return lane.Extend(s.x(number), in.SourceBits, in.Signed)
}

func adr(c *CPU, in *inst) { c.setX(in.d, c.pc+in.imm) }

func adrp(c *CPU, in *inst) {
	const pageBits = 12
	c.setX(in.d, (c.pc>>pageBits+in.imm)<<pageBits)
}

func move(c *CPU, in *inst) { c.regs[in.d] = c.regs[in.m] }

func movz(c *CPU, in *inst) { c.setX(in.d, in.imm) }

func movk(c *CPU, in *inst) { c.write(in, c.x(in.d)&^(0xffff<<in.modifier.left)|in.imm) }

func add(c *CPU, in *inst) { c.write(in, c.x(in.n)+c.operand(in)) }

func sub(c *CPU, in *inst) { c.write(in, c.x(in.n)-c.operand(in)) }

func adds(c *CPU, in *inst) { c.addAndSetFlags(in, c.operand(in), 0) }

func subs(c *CPU, in *inst) { c.addAndSetFlags(in, ^c.operand(in), 1) }

func plainAdd(c *CPU, in *inst) { c.write(in, c.x(in.n)+c.plainOperand(in)) }

func plainSub(c *CPU, in *inst) { c.write(in, c.x(in.n)-c.plainOperand(in)) }

// plainSubs is nearly every comparison.
func plainSubs(c *CPU, in *inst) {
	// Operands of 32 bits go to the top, where they give the same flags.
	unused := (64 - in.Bits) % 64
	a := c.x(in.n) << unused
	b := c.plainOperand(in) << unused
	difference, borrow := bits.Sub64(a, b, 0)
	overflow := (a ^ b) & (a ^ difference) >> 63
	nzcv := uint8(difference>>63*flagN | (1-borrow)*flagC | overflow*flagV)
	if difference == 0 {
		nzcv |= flagZ
	}
	c.setFlags(nzcv)
	c.setX(in.d, difference>>unused)
}

func (s *state) carry() uint64 { return uint64(s.flags() / flagC & 1) }

func adc(c *CPU, in *inst) { c.write(in, c.x(in.n)+c.x(in.m)+c.carry()) }

func sbc(c *CPU, in *inst) { c.write(in, c.x(in.n)+^c.x(in.m)+c.carry()) }

func adcs(c *CPU, in *inst) { c.addAndSetFlags(in, c.x(in.m), c.carry()) }

func sbcs(c *CPU, in *inst) { c.addAndSetFlags(in, ^c.x(in.m), c.carry()) }

// addAndSetFlags adds b and a carry to the first source.
func (s *state) addAndSetFlags(in *inst, b, carry uint64) {
	// Operands of 32 bits go to the top, and ones below them pass the carry on.
	unused := (64 - in.Bits) % 64
	a := s.x(in.n)<<unused | (1<<unused - 1)
	b <<= unused
	sum, carry := bits.Add64(a, b, carry)
	overflow := (a ^ sum) & (b ^ sum) >> 63
	nzcv := uint8(sum>>63*flagN | carry*flagC | overflow*flagV)
	if sum>>unused == 0 {
		nzcv |= flagZ
	}
	s.setFlags(nzcv)
	s.setX(in.d, sum>>unused)
}

func and(c *CPU, in *inst) { c.write(in, c.x(in.n)&c.operand(in)) }

func plainAnd(c *CPU, in *inst) { c.write(in, c.x(in.n)&c.plainOperand(in)) }

func bic(c *CPU, in *inst) { c.write(in, c.x(in.n)&^c.operand(in)) }

func orr(c *CPU, in *inst) { c.write(in, c.x(in.n)|c.operand(in)) }

func plainOrr(c *CPU, in *inst) { c.write(in, c.x(in.n)|c.plainOperand(in)) }

func orn(c *CPU, in *inst) { c.write(in, c.x(in.n)|^c.operand(in)) }

func eor(c *CPU, in *inst) { c.write(in, c.x(in.n)^c.operand(in)) }

func eon(c *CPU, in *inst) { c.write(in, c.x(in.n)^^c.operand(in)) }

func ands(c *CPU, in *inst) { c.writeAndTest(in, c.x(in.n)&c.operand(in)) }

func bics(c *CPU, in *inst) { c.writeAndTest(in, c.x(in.n)&^c.operand(in)) }

func (s *state) writeAndTest(in *inst, value uint64) {
	s.write(in, value)
	s.setFlags(signAndZero(value, in.Bits))
}

// signAndZero returns the flags N and Z of the low width bits of value.
func signAndZero(value uint64, width uint8) uint8 {
	value <<= (64 - width) % 64
	if value == 0 {
		return flagZ
	}
	return uint8(value >> 63 * flagN)
}

func bfm(c *CPU, in *inst) { c.write(in, c.x(in.d)&^in.imm|c.operand(in)) }

func extr(c *CPU, in *inst) {
	c.write(in, c.source(in, in.m)>>in.imm|c.x(in.n)<<(uint64(in.Bits)-in.imm))
}

func ccmn(c *CPU, in *inst) { c.compareIf(in, adds) }

func ccmp(c *CPU, in *inst) { c.compareIf(in, subs) }

func (c *CPU) compareIf(in *inst, compare func(*CPU, *inst)) {
	if c.holds(in.cond) {
		compare(c, in)
	} else {
		c.setFlags(in.nzcv)
	}
}

func csel(c *CPU, in *inst) { c.choose(in, 0, 0) }

func csinc(c *CPU, in *inst) { c.choose(in, 0, 1) }

func csinv(c *CPU, in *inst) { c.choose(in, ^uint64(0), 0) }

func csneg(c *CPU, in *inst) { c.choose(in, ^uint64(0), 1) }

// choose writes the first source if the condition holds, and else the changed
// second. The other one may be unknown.
func (s *state) choose(in *inst, flip, increment uint64) {
	if s.holds(in.cond) {
		s.write(in, s.x(in.n))
	} else {
		s.write(in, (s.x(in.m)^flip)+increment)
	}
}

func madd(c *CPU, in *inst) { c.write(in, c.x(in.a)+c.source(in, in.n)*c.source(in, in.m)) }

func msub(c *CPU, in *inst) { c.write(in, c.x(in.a)-c.source(in, in.n)*c.source(in, in.m)) }

// compute applies the row's op to general registers.
func compute(c *CPU, in *inst) {
	c.write(in, in.row.op(lane.Operands{N: c.source(in, in.n), M: c.source(in, in.m), Type: in.Type}))
}

// checksum returns the op that updates the CRC in N with the low size bytes of M.
func checksum(polynomial uint32, size int) lane.Op {
	return func(o lane.Operands) uint64 {
		// Package crc32 makes each of these tables once. Its Update would move the data to the heap.
		remainders := crc32.MakeTable(polynomial)
		crc := uint32(o.N)
		for i := range size {
			crc = remainders[byte(crc)^byte(o.M>>(8*i))] ^ crc>>8
		}
		return uint64(crc)
	}
}

func rmif(c *CPU, in *inst) {
	rotated := uint8(bits.RotateLeft64(c.x(in.n), -int(in.imm)))
	c.setFlags(c.flags()&^in.nzcv | rotated&in.nzcv)
}

// setFlagsOfWidth returns setf8 or setf16.
func setFlagsOfWidth(width uint8) func(*CPU, *inst) {
	return func(c *CPU, in *inst) {
		value := c.x(in.n)
		overflow := uint8(value>>width^value>>(width-1)) & 1
		c.setFlags(signAndZero(value, width) | c.flags()&flagC | overflow*flagV)
	}
}
