package script

import (
	"encoding/binary"
	"math"
	"strconv"
)

// Addresses are nearly all of the text, so they have a parser of their own.
// BenchmarkHex compares it with package strconv.

// hexPairs holds the value of two hexadecimal digits, by the little-endian word
// that they make, and -1 for other words. It never changes, and the few hundred
// entries that are digits stay in a core's cache.
var hexPairs [1 << 16]int16

func init() {
	for i := range hexPairs {
		hexPairs[i] = -1
	}
	const digits = "0123456789abcdefABCDEF"
	for _, high := range []byte(digits) {
		for _, low := range []byte(digits) {
			pair := []byte{high, low}
			value, _ := strconv.ParseInt(string(pair), 16, 16) // both are digits
			hexPairs[binary.LittleEndian.Uint16(pair)] = int16(value)
		}
	}
}

// hexPair returns the value of the two digits that b begins with, or -1.
func hexPair(b []byte) int64 { return int64(hexPairs[binary.LittleEndian.Uint16(b)]) }

const maxHexDigits = 16

// A hexWindow has room for the longest number and what ends it.
type hexWindow = [maxHexDigits + 2]byte

// hexPrefix parses the hexadecimal digits that w begins with. It returns zeros
// if they are too many for 64 bits.
//
// Addresses mostly have 6 or 12 digits. They are taken six at a time, and their
// length shows in branches that a CPU predicts, so it can go on to the next.
// A pair that is not two digits makes its whole group negative. The characters
// that mostly end a number, a slash and a space, are below '0'.
func hexPrefix(w *hexWindow) (value uint64, digits uint) {
	if first := hexPair(w[0:])<<16 | hexPair(w[2:])<<8 | hexPair(w[4:]); first >= 0 {
		if w[6] < '0' {
			return uint64(first), 6
		}
		value, digits = uint64(first), 6
		if second := hexPair(w[6:])<<16 | hexPair(w[8:])<<8 | hexPair(w[10:]); second >= 0 {
			value, digits = uint64(first<<24|second), 12
		}
	}
	for ; digits <= maxHexDigits; digits++ {
		c := w[digits]
		if c < '0' {
			return value, digits
		}
		digit := hexPairs[uint16(c)<<8|'0'] // the pair of '0' and c
		if digit < 0 {
			return value, digits
		}
		value = value<<4 | uint64(digit)
	}
	return 0, 0
}

// leadingHex is hexPrefix for text of any length.
func leadingHex(text []byte) (value uint64, digits int) {
	var padded hexWindow
	w := &padded
	if len(text) >= len(padded) {
		w = (*hexWindow)(text)
	} else {
		copy(padded[:], text)
	}
	value, n := hexPrefix(w)
	return value, int(n)
}

// parseHex parses text that is all hexadecimal digits.
func parseHex(text []byte) (uint64, bool) {
	value, digits := leadingHex(text)
	return value, digits > 0 && digits == len(text)
}

// cutAddress parses "0x" and a number at the start of text.
func cutAddress(text []byte) (addr uint64, rest []byte, ok bool) {
	if len(text) <= len("0x") || text[0] != '0' || text[1] != 'x' && text[1] != 'X' {
		return 0, text, false
	}
	addr, digits := leadingHex(text[len("0x"):])
	return addr, text[len("0x")+digits:], digits > 0
}

// parseDecimal parses text that is all decimal digits. Columns are told apart by
// trying it on them, and package strconv allocates an error for each that fails.
func parseDecimal(text []byte) (n uint64, ok bool) {
	for _, c := range text {
		digit := uint64(c - '0')
		if digit > 9 || n > math.MaxUint64/10 || n*10 > math.MaxUint64-digit {
			return 0, false
		}
		n = n*10 + digit
	}
	return n, len(text) > 0
}

// startsWith reports whether c is the first byte of text.
func startsWith(text []byte, c byte) bool { return len(text) > 0 && text[0] == c }

// SkipSpace drops leading spaces and control characters.
func SkipSpace(text []byte) []byte {
	i := 0
	for i < len(text) && text[i] <= ' ' {
		i++
	}
	return text[i:]
}

// TrimEnd drops trailing spaces and control characters.
func TrimEnd(text []byte) []byte {
	for len(text) > 0 && text[len(text)-1] <= ' ' {
		text = text[:len(text)-1]
	}
	return text
}
