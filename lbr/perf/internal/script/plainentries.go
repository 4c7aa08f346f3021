package script

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
)

// This file has the hottest loop of reading text. The masks on its indexes change no
// value: they show the compiler that no bounds check is needed.

// An entryWindow is the text that appendPlainEntries looks for an entry in.
type entryWindow = [128]byte

// An addressWindow has room for "0x", the longest number and what ends it.
type addressWindow = [32]byte

// wordSize is how many bytes are looked at together.
const wordSize = 8

// lowDigits is how many digits at the end of an address mostly differ from one to the next.
const lowDigits = 6

// A region is the addresses that are written alike but for their low digits. A
// program runs in one for long, and only those digits then need to be parsed.
type region struct {
	text, mask uint64 // "0x" and the high digits, as a little-endian word
	high       uint64 // their value
	lowStart   uint   // the index of the low digits
}

// noRegion holds no address, since no text has a bit outside the mask.
var noRegion = region{text: 1}

// parse parses an address that a slash follows, and returns the length of its text. That is 0
// for anything else. It moves r to the address, if it can.
func (r *region) parse(w *addressWindow) (addr uint64, length uint) {
	addr, digits := hexPrefix((*hexWindow)(w[len("0x"):]))
	length = uint(len("0x")) + digits
	if string(w[:2]) != "0x" || digits == 0 || w[length&31] != '/' {
		return 0, 0
	}
	if digits >= lowDigits && length-lowDigits <= wordSize {
		r.lowStart = length - lowDigits
		r.mask = 1<<(8*r.lowStart) - 1
		r.text = binary.LittleEndian.Uint64(w[:]) & r.mask
		r.high = addr &^ (1<<(4*lowDigits) - 1)
	}
	return addr, length
}

// begins reports whether w has the high digits and the length of the region's addresses.
func (r *region) begins(w *addressWindow) bool {
	return binary.LittleEndian.Uint64(w[:])&r.mask == r.text && w[r.lowStart&15+lowDigits] == '/'
}

// sixDigits returns the value of the digits that b begins with, or a negative number.
func sixDigits(b []byte) int64 { return hexPair(b)<<16 | hexPair(b[2:])<<8 | hexPair(b[4:]) }

// appendPlainEntries parses entries for as long as they were taken and have flags
// and no file names, as nearly all do. It returns the text from the first other.
func appendPlainEntries(entries *abi.Entries, text []byte) []byte {
	const maxEntrySize = 96 // a longer entry is left for parseEntry
	near := noRegion
	pos := 0
	for pos < len(text) && cap(text)-pos >= len(entryWindow{}) {
		w := (*entryWindow)(text[pos : pos+len(entryWindow{})])

		// The source and the target are parsed alike. A function for it would not be inlined.
		source := (*addressWindow)(w[:])
		low := sixDigits(source[near.lowStart&15:])
		from, fromLength := near.high|uint64(low), near.lowStart+lowDigits
		if low < 0 || !near.begins(source) {
			from, fromLength = near.parse(source)
		}
		target := (*addressWindow)(w[fromLength&31+1:])
		low = sixDigits(target[near.lowStart&15:])
		to, toLength := near.high|uint64(low), near.lowStart+lowDigits
		if low < 0 || !near.begins(target) {
			to, toLength = near.parse(target)
		}

		// The flags must begin like "/P/", and not like "/N/" or "/PN/".
		flagsStart := int(fromLength+1+toLength) & 63
		flags := w[flagsStart:]
		if from == 0 || to == 0 || flags[2] != '/' || flags[1] == 'N' {
			break
		}

		// Find the space that ends the flags, a word at a time.
		end := flagsStart + len("/")
		n := untilSpace(w[end:])
		for n == wordSize && end < maxEntrySize {
			end += wordSize
			n = untilSpace(w[end:])
		}
		end += n
		if n == wordSize || pos+end > len(text) {
			break
		}
		if end-flagsStart > len(wrongPathMark) && !areLongFlagsPlain(w[flagsStart:end]) {
			break
		}
		entries.Add(lbr.Branch{From: from, To: to}, flags[1] == 'M')
		pos += end + 1
		if w[(end+1)&127] == ' ' { // perf puts two spaces between entries
			pos++
		}
	}
	if pos == 0 {
		return text
	}
	return SkipSpace(text[min(pos, len(text)):])
}

// areLongFlagsPlain reports whether flags neither mark a wrong path nor run into another entry.
func areLongFlagsPlain(flags []byte) bool {
	return !bytes.Contains(flags, []byte(wrongPathMark)) && !bytes.Contains(flags, []byte("0x"))
}

// untilSpace returns how many of the first 8 bytes of b come before a space or
// control character. Subtracting from all bytes at once sets the top bit of the
// first that is so low.
func untilSpace(b []byte) int {
	const ones = 0x0101010101010101
	w := binary.LittleEndian.Uint64(b)
	return bits.TrailingZeros64((w-(' '+1)*ones)&^w&(0x80*ones)) / 8
}
