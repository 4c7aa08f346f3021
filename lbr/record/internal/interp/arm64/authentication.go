package arm64

import "github.com/pgokit/pgokit/internal/arch"

// authenticationClasses are the instructions of pointer authentication. Neither
// the key nor the modifier matters here, since no signature is ever computed.
var authenticationClasses = []class{
	{
		// These are hints, which a machine without the extension skips.
		forms: []form{{pattern: "11010101 00000011 0010 ???? ??? 11111", decode: decodeImpliedPointer}},
		rows: []row{
			{name: "xpaclri", opcode: "0000 111", run: strip},
			{name: "pacia1716", opcode: "0001 000", run: sign},
			{name: "pacib1716", opcode: "0001 010", run: sign},
			{name: "autia1716", opcode: "0001 100", run: strip},
			{name: "autib1716", opcode: "0001 110", run: strip},
			{name: "paciaz", opcode: "0011 000", run: sign},
			{name: "paciasp", opcode: "0011 001", run: sign},
			{name: "pacibz", opcode: "0011 010", run: sign},
			{name: "pacibsp", opcode: "0011 011", run: sign},
			{name: "autiaz", opcode: "0011 100", run: strip},
			{name: "autiasp", opcode: "0011 101", run: strip},
			{name: "autibz", opcode: "0011 110", run: strip},
			{name: "autibsp", opcode: "0011 111", run: strip},
		},
	},
	{
		forms: []form{{pattern: "110 11010110 00001 0????? ????? .....", decode: decodeOneSource}},
		rows: []row{
			{name: "pac", opcode: "000.. .....", run: sign},
			{name: "aut", opcode: "001.. .....", run: strip},
			{name: "pacz", opcode: "010.. 11111", run: sign},
			{name: "autz", opcode: "011.. 11111", run: strip},
			{name: "xpac", opcode: "1000. 11111", run: strip},
		},
	},
	{
		forms: []form{{pattern: "100 11010110 ..... 001100 ..... .....", decode: decodeOneSource}},
		rows:  []row{{name: "pacga", run: clobber, traits: opaque}},
	},
	{
		forms: []form{{pattern: "1101011 ?00? 11111 00001 . ..... ?????", decode: decodeTarget}},
		rows: []row{
			{name: "braz", opcode: "0 0 11111", run: authenticateAndBranch(arch.IndirectJump)},
			{name: "blraz", opcode: "0 1 11111", run: authenticateAndBranch(arch.IndirectCall)},
			{name: "bra", opcode: "1 0 .....", run: authenticateAndBranch(arch.IndirectJump)},
			{name: "blra", opcode: "1 1 .....", run: authenticateAndBranch(arch.IndirectCall)},
		},
	},
	{
		forms:  []form{{pattern: "1101011 0010 11111 00001 ? 11111 11111", decode: decodeReturn}},
		common: row{run: authenticateAndBranch(arch.Return)},
		rows: []row{
			{name: "retaa", opcode: "0"},
			{name: "retab", opcode: "1"},
		},
	},
}

func decodeImpliedPointer(w word, in *inst) bool {
	in.d = lr
	is1716 := w.field(11, 8) == 1
	if is1716 {
		in.d = 17
	}
	return true
}

func decodeReturn(_ word, in *inst) bool {
	in.n = lr
	return true
}

func (c *CPU) signatureBits() register { return c.signatureMask.get(c.thread.SignatureMask) }

func sign(c *CPU, in *inst) {
	mask := c.signatureBits()
	if mask == (register{}) {
		return
	}
	// With branch protection every function signs a pointer, which would hide
	// the likelier source of an unknown value.
	if !c.hasSource {
		c.burst.MadeUnknown(in.row.name)
	}
	pointer := &c.regs[in.d]
	isAddress := pointer.value&(mask.value|kernelBit) == 0
	if mask.state == known && pointer.state == known && isAddress {
		pointer.state = signedPointer
	} else {
		pointer.state = unknown
	}
}

// withoutSignature returns what stripping a pointer gives, as does authenticating it.
func (c *CPU) withoutSignature(pointer register) register {
	if pointer.state == signedPointer {
		return register{value: pointer.value}
	}
	mask := c.signatureBits()
	if mask.value != 0 && pointer.value&kernelBit != 0 {
		// The mask is that of a process's own addresses.
		return register{state: unknown}
	}
	return register{pointer.value &^ mask.value, pointer.state | mask.state}
}

func strip(c *CPU, in *inst) { c.regs[in.d] = c.withoutSignature(c.regs[in.d]) }

func authenticateAndBranch(kind arch.Kind) func(*CPU, *inst) {
	return func(c *CPU, in *inst) { c.branchTo(in, c.withoutSignature(c.regs[in.n]), kind) }
}

// signedSlots remember which pointers the burst has signed and stored, since to
// the memory they are only unknown bytes. A slot holds while all its bytes are
// unknown and no other unknown value was stored there. It may be forgotten sooner.
type signedSlots struct {
	isUsed bool
	byAddr [1024]signedSlot
}

type signedSlot struct {
	addr, pointer uint64
	isValid       bool
}

const pointerSize = 8

func (s *signedSlots) reset() {
	if s.isUsed {
		*s = signedSlots{}
	}
}

func (s *signedSlots) slot(addr uint64) *signedSlot {
	return &s.byAddr[addr/pointerSize%uint64(len(s.byAddr))]
}

func (s *signedSlots) remember(addr, pointer uint64) {
	if addr%pointerSize == 0 {
		s.isUsed = true
		*s.slot(addr) = signedSlot{addr: addr, pointer: pointer, isValid: true}
	}
}

// forget notes a store with unknown bytes.
func (s *signedSlots) forget(addr uint64, size int) {
	for at := addr - addr%pointerSize; at < addr+uint64(size); at += pointerSize {
		slot := s.slot(at)
		if slot.addr == at {
			slot.isValid = false
		}
	}
}

// recall returns what eight unknown bytes at addr are.
func (s *signedSlots) recall(addr uint64) register {
	slot := s.slot(addr)
	if slot.isValid && slot.addr == addr {
		return register{slot.pointer, signedPointer}
	}
	return register{state: unknown}
}
