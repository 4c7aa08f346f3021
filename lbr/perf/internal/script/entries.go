package script

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strings"

	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
)

// AppendEntries parses the branch entries that text begins with, such as
//
//	0x4005c8/0x4005dc/P/-/-/0  0x40062f (/bin/app)/0x4005b0 (/bin/app)/M/-/-/3/CALL/-
//
// Older versions put no space before a file name, and have fewer flags. It leaves
// out the entries that are all zero, marked as not taken, or on a wrong path, and
// counts the last kind. If it meets something else, it returns the text from there
// on as bad. It may load, but does not depend on, bytes between the length and
// capacity of text.
func AppendEntries(entries *abi.Entries, text []byte) (bad []byte) {
	for len(text) > 0 {
		e, rest, ok := parseEntry(text)
		if !ok {
			return text
		}
		switch {
		case e.From|e.To == 0:
		case e.wrongPath:
			entries.WrongPath++
		case e.taken:
			entries.Add(e.Branch, e.mispredicted)
		}
		text = appendPlainEntries(entries, SkipSpace(rest))
		// Columns such as insn or phys_addr may follow the last entry.
		if e.flags > 0 && !mayHoldEntries(text) {
			break
		}
	}
	return nil
}

func mayHoldEntries(text []byte) bool {
	return bytes.HasPrefix(text, []byte("0x")) || bytes.Contains(text, []byte("/0x")) || CountFlags(text) > 0
}

// beginsEntry reports whether text begins as a branch entry does.
func beginsEntry(text []byte) bool {
	_, rest, ok := cutAddress(text)
	if !ok {
		return false
	}
	if bytes.HasPrefix(rest, []byte(" (")) {
		return bytes.Contains(rest, []byte(")/"))
	}
	return startsWith(rest, '/') || startsWith(rest, '(')
}

// beginsFileName reports whether a file name follows an address.
func beginsFileName(text []byte) bool {
	return startsWith(text, '(') || bytes.HasPrefix(text, []byte(" ("))
}

// wrongPathMark is the flag of a branch that was speculated and never ran. Its other
// values are "-", NON_SPEC_CORRECT_PATH and SPEC_CORRECT_PATH.
const wrongPathMark = "/SPEC_WRONG_PATH"

// An entry is one branch as text has it.
type entry struct {
	lbr.Branch
	taken, wrongPath, mispredicted bool

	flags    int    // the number of fields after the addresses
	lastFlag []byte // with the slash before it
}

// minFlags is the number of fields that every version of perf prints after an
// entry's addresses: prediction, transaction and abort.
const minFlags = 3

// parseEntry parses an entry of any layout, and returns the text after it.
func parseEntry(text []byte) (e entry, rest []byte, ok bool) {
	e.From, rest, ok = cutAddress(text)
	if !ok {
		return e, nil, false
	}
	if beginsFileName(rest) {
		rest = skipFileName(rest, ")/0x")
	}
	if !startsWith(rest, '/') {
		return e, nil, false
	}
	e.To, rest, ok = cutAddress(rest[1:])
	if !ok {
		return e, nil, false
	}
	if beginsFileName(rest) {
		rest = skipTargetFile(rest)
	}
	end := 0
	for ; end < len(rest) && rest[end] > ' '; end++ {
		if rest[end] == '/' {
			e.flags++
		}
	}
	flags := rest[:end]
	hasNextEntry := e.flags > mostFlags && bytes.Contains(flags, []byte("0x"))
	if len(flags) > 0 && flags[0] != '/' || hasNextEntry {
		return e, nil, false
	}
	// Since perf 6.15, the flags begin like "/PN" or "/N" if the branch fell through.
	fellThrough := len(flags) > 1 && flags[1] == 'N' || len(flags) > 2 && flags[2] == 'N'
	e.taken = !fellThrough
	e.mispredicted = bytes.HasPrefix(flags, []byte("/M"))
	e.wrongPath = bytes.Contains(flags, []byte(wrongPathMark))
	e.lastFlag = flags[max(bytes.LastIndexByte(flags, '/'), 0):]
	return e, rest[end:], true
}

// mostFlags is how many an entry has in the newest layout.
const mostFlags = 6

// skipFileName skips to just after the parenthesis that begins the first
// instance of end. Without one, text is returned whole.
func skipFileName(text []byte, end string) []byte {
	return text[bytes.Index(text, []byte(end))+1:]
}

// skipTargetFile skips a file name in parentheses, which may hold more of them,
// up to the flags. Without those, text is returned whole.
func skipTargetFile(text []byte) []byte {
	rest := text
	for {
		after := skipFileName(rest, ")/")
		if len(after) == len(rest) {
			return text
		}
		if beginsFlags(after) {
			return after
		}
		rest = after
	}
}

// An entryWindow is the text that appendPlainEntries looks for an entry in.
type entryWindow = [128]byte

// appendPlainEntries parses entries for as long as they were taken and have flags
// and no file names, as nearly all do. It returns the text from the first other.
//
// This is the hottest loop of reading text. The masks on its indexes change no
// value: they show the compiler that no bounds check is needed.
func appendPlainEntries(entries *abi.Entries, text []byte) []byte {
	const (
		wordSize     = 8  // what untilSpace looks at
		maxEntrySize = 96 // a longer entry is left for parseEntry
	)
	pos := 0
	for pos < len(text) && cap(text)-pos >= len(entryWindow{}) {
		w := (*entryWindow)(text[pos : pos+len(entryWindow{})])
		from, fromDigits := hexPrefix((*hexWindow)(w[2:]))
		target := (*[64]byte)(w[2+fromDigits&31:]) // from its "/0x" on
		to, toDigits := hexPrefix((*hexWindow)(target[3:]))
		if string(w[:2]) != "0x" || string(target[:3]) != "/0x" || from == 0 || to == 0 {
			break
		}
		// The flags must begin like "/P/", and not like "/N/" or "/PN/".
		flags := target[3+toDigits&31:]
		if flags[0] != '/' || flags[2] != '/' || flags[1] == 'N' {
			break
		}

		// Find the space that ends the flags, a word at a time.
		flagsStart := (len("0x/0x") + int(fromDigits+toDigits)) & 63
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
		if end-flagsStart > len(wrongPathMark) && bytes.Contains(w[flagsStart:end], []byte(wrongPathMark)) {
			break
		}
		entries.Add(lbr.Branch{From: from, To: to}, flags[1] == 'M')
		pos += end + 1
		if w[(end+1)&127] == ' ' { // perf puts two spaces between entries
			pos++
		}
	}
	return SkipSpace(text[min(pos, len(text)):])
}

// untilSpace returns how many of the first 8 bytes of b come before a space or
// control character. Subtracting from all bytes at once sets the top bit of the
// first that is so low.
func untilSpace(b []byte) int {
	const ones = 0x0101010101010101
	w := binary.LittleEndian.Uint64(b)
	return bits.TrailingZeros64((w-(' '+1)*ones)&^w&(0x80*ones)) / 8
}

// FlagsOfEntry returns the number of flags in the entry that text begins with.
func FlagsOfEntry(text []byte) int {
	e, _, _ := parseEntry(text)
	return e.flags
}

// EndsWithWholeEntry reports whether the last of the entries in text has all of
// its fields, and so was not cut. Other lines have entries with usualFlags, which
// is negative if that is not known.
func EndsWithWholeEntry(text []byte, usualFlags int) bool {
	for {
		e, rest, ok := parseEntry(text)
		if !ok {
			return false
		}
		text = SkipSpace(rest)
		if startsWith(text, '0') && mayHoldEntries(text) || string(text) == "0" {
			usualFlags = e.flags
			continue
		}
		if len(rest) > 0 {
			return e.flags > 0 || len(text) == 0 && usualFlags <= 0
		}
		if e.flags == 0 {
			// With no flags to end it, a target is whole if it is near its source.
			return usualFlags == 0 && AreNear(e.From, e.To)
		}
		// The type is the only flag that can be empty, and none may be what a cut
		// leaves of the one that would drop the entry.
		const typeFlag, specFlag = 5, 6
		isEmpty := len(e.lastFlag) == len("/") && e.flags != typeFlag
		mayBeWrongPath := e.flags >= specFlag && !e.wrongPath && strings.HasPrefix(wrongPathMark, string(e.lastFlag))
		return e.flags >= max(usualFlags, minFlags) && !isEmpty && !mayBeWrongPath
	}
}

// AreNear reports whether two addresses are so close that neither is likely to be
// what a cut has left of another.
func AreNear(a, b uint64) bool {
	const near = 64 << 10
	return max(a, b)-min(a, b) < near
}
