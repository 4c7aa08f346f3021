package script

import (
	"bytes"
	"math"

	"github.com/pgokit/pgokit/mmap"
)

// A Word is a part of a line between spaces.
type Word struct {
	Text  []byte
	width int // with the spaces before it
	index int // among the words of its line
}

// wordLength returns the length of the word that text begins with.
func wordLength(text []byte) int {
	n := 0
	for n < len(text) && text[n] > ' ' {
		n++
	}
	return n
}

// IsIP reports whether w is a hexadecimal number that is padded as an ip is.
func (w Word) IsIP() bool { return w.width >= ipWidth && isHex(w.Text) }

// isNarrowIP reports whether w, with gap spaces between it and the entries, is
// an ip in text from another tool, which has no padding. It shows by standing
// right before the entries, as perf puts a second space after any other column,
// or else by looking like nothing but an address.
func (w Word) isNarrowIP(gap int) bool {
	const minDigits = 6
	_, isDecimal := parseDecimal(w.Text)
	return isHex(w.Text) && (gap == 1 || !isDecimal && len(w.Text) >= minDigits)
}

func isHex(text []byte) bool {
	_, ok := parseHex(text)
	return ok
}

// isEvent matches the name of an event and the colon after it.
func isEvent(text []byte) bool { return len(text) > 1 && text[len(text)-1] == ':' }

func eventName(text []byte) []byte { return text[:len(text)-len(":")] }

// isCPU matches "[003]", and "[-01]" for none.
func isCPU(text []byte) bool {
	if len(text) < len("[0]") || text[0] != '[' || text[len(text)-1] != ']' {
		return false
	}
	_, ok := parseID(text[1 : len(text)-1])
	return ok
}

// isMiscOrDate matches the letters of the misc column, and both words of tod,
// which are like "2024-01-02" and "03:04:05.000006".
func isMiscOrDate(text []byte) bool {
	if len(text) >= len("00:00:00") {
		return len(bytes.Trim(text, "0123456789-:.")) == 0 && (text[2] == ':' || text[4] == '-')
	}
	return len(bytes.Trim(text, "KUHGgMESp")) == 0
}

// parseID parses a pid, tid or cpu, which may be -1.
func parseID(text []byte) (int32, bool) {
	digits, negative := bytes.CutPrefix(text, []byte("-"))
	n, ok := parseDecimal(digits)
	if negative {
		return -1, ok && n == 1
	}
	return int32(n), ok && n <= math.MaxInt32
}

// parseIDs parses a pid and a tid with a separator between them.
func parseIDs(text []byte, separator byte) (mmap.PID, int32, bool) {
	i := bytes.IndexByte(text, separator)
	if i < 0 {
		return 0, 0, false
	}
	pid, pidOK := parseID(text[:i])
	tid, tidOK := parseID(text[i+1:])
	return mmap.PID(pid), tid, pidOK && tidOK
}

// parseTime parses seconds with up to nine decimals and a colon, as nanoseconds.
func parseTime(text []byte) (uint64, bool) {
	const maxDecimals = 9
	point := bytes.IndexByte(text, '.')
	if point < 0 || text[len(text)-1] != ':' {
		return 0, false
	}
	decimals := text[point+1 : len(text)-1]
	seconds, secondsOK := parseDecimal(text[:point])
	nanos, nanosOK := parseDecimal(decimals)
	for range maxDecimals - len(decimals) {
		nanos *= 10
	}
	return seconds*1e9 + nanos, secondsOK && nanosOK && len(decimals) <= maxDecimals
}
