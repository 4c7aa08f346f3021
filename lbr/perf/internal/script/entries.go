package script

import (
	"bytes"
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
	hasFlags := false // the last entry had some
	for {
		if rest := appendPlainEntries(entries, text); len(rest) < len(text) {
			text = rest
			hasFlags = true
		}
		// Columns such as insn or phys_addr may follow the last entry.
		if len(text) == 0 || hasFlags && !mayHoldEntries(text) {
			return nil
		}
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
		text = SkipSpace(rest)
		hasFlags = e.flags > 0
	}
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
