package script

import (
	"encoding/binary"
	"math/bits"
)

// Text that is printed for llvm-profgen, with -F ip,brstack, has nothing but addresses.
// This file has shortcuts for its lines, which are told by the columns in which they end.

// BareFrameSize is the length of a frame's line, with its line feed, if it has only the address.
const BareFrameSize = ipWidth + len("\n")

// bareWindow is how much text paddedAddress looks at.
const bareWindow = ipWidth + len(hexWindow{})

// paddedAddress parses an address that fills the 16 columns after the first byte of text.
func paddedAddress(text []byte) (addr uint64, ok bool) {
	const spaces = 0x2020202020202020
	start := 1 + bits.TrailingZeros64(binary.LittleEndian.Uint64(text[1:])^spaces)/8
	if start == 1+wordSize {
		start += bits.TrailingZeros64(binary.LittleEndian.Uint64(text[start:])^spaces) / 8
	}
	addr, digits := hexPrefix((*hexWindow)(text[start:]))
	return addr, digits > 0 && start+int(digits) == ipWidth
}

// CutBareSample parses a line that has only an ip and branch entries.
func CutBareSample(line []byte) (ip uint64, entries []byte, ok bool) {
	if len(line) < bareWindow || line[0] != ' ' {
		return 0, nil, false
	}
	ip, ok = paddedAddress(line)
	if !ok {
		return 0, nil, false
	}
	entries, ok = CutBareEntries(line[ipWidth:])
	return ip, entries, ok
}

// CutBareEntries returns the branch entries of a line that has nothing before them.
func CutBareEntries(line []byte) (entries []byte, ok bool) {
	if !BeginsWithEntries(line) {
		return nil, false
	}
	return line[len(" "):], beginsEntry(line[len(" "):])
}

// AddBareFrames adds the frames that text begins with, for as long as they have only an
// address, and returns their number. It adds none past maxFrames, and none after a frame
// that had more to it.
func (s *Stack) AddBareFrames(text []byte, maxFrames int) (n int) {
	if len(s.Files) > 0 || s.inlined || s.cookie {
		return 0
	}
	for ; len(text) >= bareWindow && len(s.Frames) < maxFrames; n++ {
		if text[0] != '\t' || text[ipWidth] != '\n' {
			break
		}
		addr, ok := paddedAddress(text)
		if !ok {
			break
		}
		s.Frames = append(s.Frames, addr)
		text = text[BareFrameSize:]
	}
	return n
}
