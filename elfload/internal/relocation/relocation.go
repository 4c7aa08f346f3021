// Package relocation applies the static relocations that kernel modules have, in
// their code, their data and their debug information.
package relocation

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
)

// A Rule says how one type of relocation computes a number, and where it puts it.
// The zero Rule changes nothing.
type Rule struct {
	// Size is the number of bytes that it changes.
	Size uint64

	origin origin
	// Of the number, width bits from bit drop on are put at bit shift.
	drop, width, shift uint
	// isSplit says that the lowest two of them go to bit 29 instead, as in ADR and ADRP.
	isSplit bool
}

// An origin is what a number counts from.
type origin uint8

const (
	fromZero  origin = iota
	fromPlace        // the address of the bytes that are changed
	fromPage         // the 4 KiB page that holds them
)

const pageBits = 12

// whole is the rule for a number of size bytes.
func whole(size uint64, o origin) Rule { return Rule{Size: size, origin: o, width: uint(8 * size)} }

// distance is the rule for the distance to a target, in AArch64 instructions.
func distance(width, shift uint) Rule {
	return Rule{Size: 4, origin: fromPlace, drop: 2, width: width, shift: shift}
}

// inPage is the rule for an AArch64 offset within a page, in units of 2^drop bytes.
func inPage(drop uint) Rule { return Rule{Size: 4, drop: drop, width: pageBits - drop, shift: 10} }

var x86Rules = map[elf.R_X86_64]Rule{
	elf.R_X86_64_NONE:  {},
	elf.R_X86_64_64:    whole(8, fromZero),
	elf.R_X86_64_32:    whole(4, fromZero),
	elf.R_X86_64_32S:   whole(4, fromZero),
	elf.R_X86_64_PC32:  whole(4, fromPlace),
	elf.R_X86_64_PLT32: whole(4, fromPlace),
	elf.R_X86_64_PC64:  whole(8, fromPlace),
}

var arm64Rules = map[elf.R_AARCH64]Rule{
	elf.R_AARCH64_NONE:   {},
	elf.R_AARCH64_NULL:   {},
	elf.R_AARCH64_ABS64:  whole(8, fromZero),
	elf.R_AARCH64_ABS32:  whole(4, fromZero),
	elf.R_AARCH64_ABS16:  whole(2, fromZero),
	elf.R_AARCH64_PREL64: whole(8, fromPlace),
	elf.R_AARCH64_PREL32: whole(4, fromPlace),
	elf.R_AARCH64_PREL16: whole(2, fromPlace),

	elf.R_AARCH64_CALL26:       distance(26, 0),
	elf.R_AARCH64_JUMP26:       distance(26, 0),
	elf.R_AARCH64_CONDBR19:     distance(19, 5),
	elf.R_AARCH64_LD_PREL_LO19: distance(19, 5),
	elf.R_AARCH64_TSTBR14:      distance(14, 5),

	elf.R_AARCH64_ADR_PREL_LO21:       {Size: 4, origin: fromPlace, width: 21, shift: 5, isSplit: true},
	elf.R_AARCH64_ADR_PREL_PG_HI21:    {Size: 4, origin: fromPage, drop: pageBits, width: 21, shift: 5, isSplit: true},
	elf.R_AARCH64_ADR_PREL_PG_HI21_NC: {Size: 4, origin: fromPage, drop: pageBits, width: 21, shift: 5, isSplit: true},
	elf.R_AARCH64_ADD_ABS_LO12_NC:     inPage(0),
	elf.R_AARCH64_LDST8_ABS_LO12_NC:   inPage(0),
	elf.R_AARCH64_LDST16_ABS_LO12_NC:  inPage(1),
	elf.R_AARCH64_LDST32_ABS_LO12_NC:  inPage(2),
	elf.R_AARCH64_LDST64_ABS_LO12_NC:  inPage(3),
	elf.R_AARCH64_LDST128_ABS_LO12_NC: inPage(4),
}

// isWideMove reports whether a relocation fills in a MOVZ, MOVN or MOVK. Those build
// addresses 16 bits at a time, which no analysis follows, so they are left as they are.
func isWideMove(kind elf.R_AARCH64) bool {
	const firstRelative, lastRelative = 287, 293 // R_AARCH64_MOVW_PREL_*, which package elf lacks
	isAbsolute := elf.R_AARCH64_MOVW_UABS_G0 <= kind && kind <= elf.R_AARCH64_MOVW_SABS_G2
	return isAbsolute || firstRelative <= kind && kind <= lastRelative
}

// For returns the rule for a type of relocation, if Linux loads modules that have it.
func For(machine elf.Machine, kind uint32) (Rule, bool) {
	if machine == elf.EM_AARCH64 {
		rule, ok := arm64Rules[elf.R_AARCH64(kind)]
		return rule, ok || isWideMove(elf.R_AARCH64(kind))
	}
	rule, ok := x86Rules[elf.R_X86_64(kind)]
	return rule, ok
}

// Name returns what a type of relocation is called.
func Name(machine elf.Machine, kind uint32) fmt.Stringer {
	if machine == elf.EM_AARCH64 {
		return elf.R_AARCH64(kind)
	}
	return elf.R_X86_64(kind)
}

// Apply makes the first r.Size bytes of data, whose address is place, refer to target.
func (r Rule) Apply(data []byte, place, target uint64) {
	switch r.origin {
	case fromPlace:
		target -= place
	case fromPage:
		target -= place >> pageBits << pageBits
	case fromZero:
	}
	var buf [8]byte
	copy(buf[:], data[:r.Size])
	word := binary.LittleEndian.Uint64(buf[:])
	number, width := target>>r.drop, r.width
	if r.isSplit {
		const lowBits, lowShift = 2, 29
		word = withField(word, number, lowBits, lowShift)
		number >>= lowBits
		width -= lowBits
	}
	binary.LittleEndian.PutUint64(buf[:], withField(word, number, width, r.shift))
	copy(data[:r.Size], buf[:])
}

// withField returns word with the lowest width bits of number at bit shift.
func withField(word, number uint64, width, shift uint) uint64 {
	mask := (uint64(1)<<width - 1) << shift
	return word&^mask | number<<shift&mask
}
