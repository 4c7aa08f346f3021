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
		branches, rest = appendPlainEntries(branches, skipSpace(rest))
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
	taken bool
	flags int // the number of fields after the addresses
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
	if e.To, digits, rest = cutAddress(rest[1:]); digits == 0 {
		return e, nil, false
	}
	if len(rest) > 0 && rest[0] == '(' {
		rest = skipTargetFile(rest)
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

// entryWindow is the text that appendPlainEntries looks for an entry in.
type entryWindow = [128]byte

// appendPlainEntries parses entries for as long as they are taken and have flags
// and no file names, as nearly all do. It returns the text from the first other.
func appendPlainEntries(branches []lbr.Branch, text []byte) ([]lbr.Branch, []byte) {
	pos := 0
	for pos < len(text) && cap(text)-pos >= len(entryWindow{}) {
		w := (*entryWindow)(text[pos : pos+len(entryWindow{})])
		from, fromDigits := hexPrefix((*hexWindow)(w[2:]))
		target := (*[64]byte)(w[2+fromDigits&31:]) // from its "/0x" on
		to, toDigits := hexPrefix((*hexWindow)(target[3:]))
		flags := target[3+toDigits&31:]
		// The flags begin like "/P/", where the N of "/N/" or "/PN/" cannot be.
		if string(w[:2]) != "0x" || string(target[:3]) != "/0x" || from == 0 || to == 0 ||
			flags[0] != '/' || flags[2] != '/' || flags[1] == 'N' {
			break
		}
		end := len("0x/0x") + int(fromDigits+toDigits)
		n := untilSpace(w[end&63+1:])
		for end++; n == 8 && end < 96; n = untilSpace(w[end:]) {
			end += 8
		}
		if end += n; n == 8 || pos+end > len(text) {
			break
		}
		branches = append(branches, lbr.Branch{From: from, To: to})
		pos += end + 1
		if w[(end+1)&127] == ' ' { // perf puts two spaces between entries
			pos++
		}
	}
	return branches, skipSpace(text[min(pos, len(text)):])
}

// untilSpace returns how many of the first 8 bytes of b come before a space or
// control character.
func untilSpace(b []byte) int {
	const ones = 0x0101010101010101
	w := binary.LittleEndian.Uint64(b)
	return bits.TrailingZeros64((w-(' '+1)*ones)&^w&(0x80*ones)) / 8
}
