package arm64

import (
	"encoding/binary"

	"github.com/pgokit/pgokit/lbr/record/internal/interp"
)

// The methods in this file reach memory. They take the taint to be that of the
// address, and keep what is known of the data apart from it.

// kernelBit is set in the addresses that are not a process's own.
const kernelBit = 1 << 55

// untagged drops the top byte of an address, which Linux has the processor ignore.
func untagged(addr uint64) uint64 { return addr << 8 >> 8 }

// An indexing says what becomes of the base register of a load or a store.
type indexing uint8

const (
	offsetOnly indexing = iota // it stays as it is
	preIndex                   // it moves by the offset before the access
	postIndex                  // it moves after the access
)

// address returns where an instruction loads or stores, and moves its base register.
func (s *state) address(in *inst) uint64 {
	base := s.x(in.n)
	moved := base + s.plainOperand(in)
	if in.modifier.kind != unmodified {
		moved = base + s.operand(in)
	}
	if in.indexing == offsetOnly {
		return moved
	}
	s.setX(in.n, moved)
	if in.indexing == postIndex {
		return base
	}
	return moved
}

// checkAccess ends the burst if memory could not be read or written.
func (c *CPU) checkAccess(in *inst) {
	if failure := c.memory.Failure(); failure != interp.Complete {
		c.end(failure, in)
	}
}

// load returns the unsigned integer of 1, 2, 4 or 8 bytes at addr.
func (c *CPU) load(in *inst, addr uint64, size uint8) register {
	if c.taint != known {
		return register{state: unknown}
	}
	value, isKnown := c.memory.Load(untagged(addr), int(size))
	if isKnown {
		return register{value: value}
	}
	var bytes [pointerSize]byte
	if c.loadBytes(in, addr, bytes[:size]) == interp.AllBytes(pointerSize) {
		return c.slots.recall(untagged(addr))
	}
	return register{state: unknown}
}

func (c *CPU) store(in *inst, addr uint64, size uint8, data register) {
	if c.taint != known {
		c.end(interp.UnknownAddress, in)
		return
	}
	addr = untagged(addr)
	c.monitor.sawStore = true
	c.memory.Store(addr, int(size), data.value, data.state == known)
	c.checkAccess(in)
	if data.state != known {
		c.slots.forget(addr, int(size))
	}
	if data.state == signedPointer && size == pointerSize {
		c.slots.remember(addr, data.value)
	}
}

func (c *CPU) loadBytes(in *inst, addr uint64, dst []byte) (unknownBytes interp.ByteMask) {
	if c.taint != known {
		return interp.AllBytes(len(dst))
	}
	unknownBytes = c.memory.LoadBytes(untagged(addr), dst)
	c.checkAccess(in)
	return unknownBytes
}

func (c *CPU) storeBytes(in *inst, addr uint64, src []byte, unknownBytes interp.ByteMask) {
	if c.taint != known {
		c.end(interp.UnknownAddress, in)
		return
	}
	addr = untagged(addr)
	c.monitor.sawStore = true
	c.memory.StoreBytes(addr, src, unknownBytes)
	c.checkAccess(in)
	if unknownBytes != 0 {
		c.slots.forget(addr, len(src))
	}
}

// loadVector fills the low size bytes of a vector register, and clears the rest.
func (c *CPU) loadVector(in *inst, number uint8, addr uint64, size uint8) {
	var bytes [vectorSize]byte
	v := &c.vectors[number]
	v.unknown = uint16(c.loadBytes(in, addr, bytes[:size]))
	v.halves = halvesOf(&bytes)
	v.isScalable = false
}

func (c *CPU) storeVector(in *inst, number uint8, addr uint64, size uint8) {
	v := &c.vectors[number]
	var bytes [vectorSize]byte
	v.putBytes(&bytes)
	c.storeBytes(in, addr, bytes[:size], interp.ByteMask(v.unknown)&interp.AllBytes(int(size)))
}

func halvesOf(bytes *[vectorSize]byte) halves {
	return halves{binary.LittleEndian.Uint64(bytes[:]), binary.LittleEndian.Uint64(bytes[8:])}
}

func (h *halves) putBytes(bytes *[vectorSize]byte) {
	binary.LittleEndian.PutUint64(bytes[:], h[0])
	binary.LittleEndian.PutUint64(bytes[8:], h[1])
}
