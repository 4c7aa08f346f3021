package perf

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/pgokit/pgokit/lbr"
)

// appendEntries parses the branch entries that text begins with, such as
//
//	0x4005c8/0x4005dc/P/-/-/0  0x40062f(/bin/app)/0x4005b0(/bin/app)/M/-/-/3/CALL/-
//
// If it meets something else, it returns the text from there on as bad. It may
// load, but does not depend on, bytes between the length and capacity of text.
func appendEntries(branches []lbr.Branch, text []byte) (_ []lbr.Branch, bad []byte) {
	for len(text) > 0 {
		e, rest, ok := parseEntry(text)
		if !ok {
			return branches, text
		}
		if e.taken && e.From|e.To != 0 {
			branches = append(branches, e.Branch)
		}
		rest = skipSpace(rest)
		if e.flags > 0 && e.toDigits > 0 {
			branches, rest = appendAlike(branches, rest, e.To, e.toDigits)
		}
		// Columns such as insn or phys_addr may follow the last entry.
		if text = rest; e.flags > 0 && !bytes.HasPrefix(text, []byte("0x")) && !bytes.Contains(text, []byte("/0x")) {
			break
		}
	}
	return branches, nil
}

// An entry is one branch as text has it.
type entry struct {
	lbr.Branch
	taken    bool
	flags    int // the number of fields after the addresses, up to minFlags
	toDigits int // the length of the target, or 0 if a file name follows it
}

// minFlags is the number of fields that every version of perf prints after an
// entry's addresses: prediction, transaction and abort.
const minFlags = 3

// parseEntry parses an entry of any layout, and returns the text after it.
func parseEntry(text []byte) (e entry, rest []byte, ok bool) {
	var digits int
	if e.From, digits, rest = cutAddress(text); digits == 0 {
		return e, nil, false
	}
	if len(rest) > 0 && rest[0] == '(' {
		rest = skipFileName(rest, ")/0x")
	}
	if len(rest) == 0 || rest[0] != '/' {
		return e, nil, false
	}
	if e.To, e.toDigits, rest = cutAddress(rest[1:]); e.toDigits == 0 {
		return e, nil, false
	}
	if len(rest) > 0 && rest[0] == '(' {
		rest, e.toDigits = skipTargetFile(rest), 0
	}
	end := 0
	for ; end < len(rest) && rest[end] > ' '; end++ {
		if rest[end] == '/' {
			e.flags++
		}
	}
	flags := rest[:end]
	if len(flags) > 0 && flags[0] != '/' {
		return e, nil, false
	}
	// Since perf 6.15, an N ends the first field if the branch fell through.
	e.taken = len(flags) < 2 || flags[1] != 'N' && (len(flags) < 3 || flags[2] != 'N')
	return e, rest[end:], true
}

// cutAddress parses "0x" and a number at the start of text. If there is none,
// digits is 0.
func cutAddress(text []byte) (addr uint64, digits int, rest []byte) {
	if len(text) < 3 || text[0] != '0' || text[1]|0x20 != 'x' {
		return 0, 0, text
	}
	addr, digits = leadingHex(text[2:])
	return addr, digits, text[2+digits:]
}

// skipFileName skips to just after the parenthesis that begins the first
// instance of end. Without one, text is returned whole.
func skipFileName(text []byte, end string) []byte {
	return text[bytes.Index(text, []byte(end))+1:]
}

// skipTargetFile skips a file name in parentheses, which may hold more of them,
// up to the flags. Without those, text is returned whole.
func skipTargetFile(text []byte) []byte {
	for rest := text; ; {
		after := skipFileName(rest, ")/")
		if len(after) == len(rest) {
			return text
		}
		if rest = after; len(rest) >= 4 && bytes.IndexByte([]byte("PMN-"), rest[1]) >= 0 && (rest[2] == '/' || rest[2] == 'N' && rest[3] == '/') {
			return rest
		}
	}
}

// ones has a 1 in each byte, so that c*ones has c in each.
const ones = 0x0101010101010101

// appendAlike parses entries for as long as they are like the address before
// them: taken, with flags and no file names, and with addresses of that many
// digits that differ from it in the last eight at most. Nearly all are, and so
// every part is at a known place and is read a word at a time.
func appendAlike(branches []lbr.Branch, text []byte, last uint64, digits int) ([]lbr.Branch, []byte) {
	const window = 96 // the bytes that an entry is looked for in
	var (
		highDigits = uint(max(digits-8, 0)) & 15
		high       = last &^ (1<<32 - 1)
		highMask   = uint64(1)<<(8*highDigits) - 1
		highText   = spellHex(uint32(last>>32)) >> (64 - 8*highDigits)
		lowShift   = uint(8*max(8-digits, 0)) & 63 // a short number moves up, behind zeros
		lowZeros   = '0' * ones & (uint64(1)<<lowShift - 1)
		size       = uint(digits+len("0x/")) & 31
	)
	pos := 0
	for pos < len(text) && cap(text)-pos >= window {
		w := (*[window]byte)(text[pos : pos+window])
		from, fromBad := hexWord(word(w[2+highDigits:])<<lowShift | lowZeros)
		to, toBad := hexWord(word(w[size+2+highDigits:])<<lowShift | lowZeros)
		highBad := (word(w[2:]) ^ highText | (word(w[size+2:]) ^ highText)) & highMask
		// The flags begin "/P/", where the N of "/N/" or "/PN/" cannot be.
		flags := binary.LittleEndian.Uint32(w[2*size-1:])
		if fromBad|toBad|highBad != 0 || high|from|to == 0 || string(w[:2]) != "0x" || string(w[size-1:][:3]) != "/0x" ||
			flags&0xff00ff != '/'<<16|'/' || byte(flags>>8) == 'N' || byte(flags>>8) <= ' ' {
			break
		}
		end := 2*size + 2
		n := untilSpace(word(w[end:]))
		for ; n == 8 && end+16 < window; n = untilSpace(word(w[end:])) {
			end += 8
		}
		if n == 8 || pos+int(end+n) > len(text) {
			break
		}
		branches = append(branches, lbr.Branch{From: high | from, To: high | to})
		// perf puts two spaces between entries.
		if end += n; end+2 < window && string(w[end:end+2]) == "  " {
			pos += int(end) + 2
		} else {
			pos += int(end) + 1
		}
	}
	return branches, skipSpace(text[min(pos, len(text)):])
}

func word(b []byte) uint64 { return binary.LittleEndian.Uint64(b) }

// untilSpace returns how many of a word's bytes come before a space or control
// character, or 8.
func untilSpace(w uint64) uint {
	return uint(bits.TrailingZeros64((w-(' '+1)*ones)&^w&(0x80*ones))) / 8
}

// hexWord returns the value of eight lower-case digits. The bytes of bad are
// nonzero for those that are none.
func hexWord(w uint64) (value, bad uint64) {
	v := (w&(0x0f*ones) + w>>6&ones*9) & (0x0f * ones)
	bad = w ^ spellNibbles(v)
	v = v * (1<<12 + 1) >> 8 & 0x00ff00ff00ff00ff
	v = v * (1<<24 + 1) >> 16 & 0x0000ffff0000ffff
	return v * (1<<48 + 1) >> 32, bad
}

// spellNibbles turns each byte, from 0 to 15, into its lower-case digit.
func spellNibbles(v uint64) uint64 {
	return v + '0'*ones + (v+6*ones)>>4&ones*('a'-'0'-10)
}

// spellHex returns the eight digits of n as they would be loaded from text.
func spellHex(n uint32) uint64 {
	var v uint64
	for range 8 {
		v, n = v<<8|uint64(n&15), n>>4
	}
	return spellNibbles(v)
}

// leadingHex parses the hexadecimal digits that text begins with. It returns no
// digits if they are too many for 64 bits.
func leadingHex(text []byte) (value uint64, digits int) {
	if len(text) >= 8 {
		if v, bad := hexWord(word(text)); bad == 0 {
			value, digits = v, 8
		}
	}
	for ; digits < len(text); digits++ {
		c := text[digits]
		if c-'0' > 9 && c|0x20-'a' > 5 {
			break
		}
		value = value<<4 | uint64(c&15+c>>6*9)
	}
	if digits > 16 {
		return 0, 0
	}
	return value, digits
}

// parseHex parses text that is all hexadecimal digits.
func parseHex(text []byte) (uint64, bool) {
	value, digits := leadingHex(text)
	return value, digits > 0 && digits == len(text)
}

func skipSpace(text []byte) []byte {
	for len(text) > 0 && text[0] <= ' ' {
		text = text[1:]
	}
	return text
}

func trimEnd(text []byte) []byte {
	for len(text) > 0 && text[len(text)-1] <= ' ' {
		text = text[:len(text)-1]
	}
	return text
}
