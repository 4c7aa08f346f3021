package script

import "bytes"

// Lookahead is how much of a line [BeginsWithFrame] and [BeginsWithEntries] need.
const Lookahead = len(" 0x")

// BeginsWithFrame reports whether the first line of text is indented as perf
// indents a frame.
func BeginsWithFrame(text []byte) bool { return startsWith(text, '\t') }

// BeginsWithEntries reports whether the first line of text has only branch entries.
func BeginsWithEntries(text []byte) bool { return bytes.HasPrefix(text, []byte(" 0x")) }

// IsComment matches a comment, given without its indent.
func IsComment(text []byte) bool {
	return startsWith(text, '#') || startsWith(text, ';') || bytes.HasPrefix(text, []byte("//"))
}

// IsInstruction matches a line of brstackinsn, which has tabs around an address.
func IsInstruction(line []byte) bool {
	return len(line) > ipWidth && line[0] == '\t' && line[ipWidth] == '\t'
}

// IsSourceCode matches a line that srccode adds after a sample.
func IsSourceCode(line []byte) bool {
	return len(line) > 1 && line[0] == '|' && '0' <= line[1] && line[1] <= '9'
}

// IsMetric matches a line that metric adds after a sample, whose columns it repeats.
func IsMetric(line []byte) bool { return bytes.Contains(line, []byte("\tmetric: ")) }

// IsSourceLine matches the line that srcline adds under an address, which is
// indented by two spaces and is like "app.c:3" or "app[4005dc]".
func IsSourceLine(line []byte) bool {
	return len(line) > 2 && string(line[:2]) == "  " && line[2] > ' ' && bytes.ContainsAny(line, ":[")
}

// EndsInSpace tells columns, after each of which perf puts a space, from prose.
func EndsInSpace(line []byte) bool {
	return bytes.HasSuffix(bytes.TrimSuffix(line, []byte("\r")), []byte(" "))
}

// A Number is a line that holds one number. That may be a repeat count, an
// address, or a lone column of ids or periods. Its spacing tells much, and the
// lines around it the rest.
type Number struct {
	digits []byte
	width  int // with the indent

	// Indented and Spaced say whether there is space before it and after it.
	Indented, Spaced bool
}

// AsNumber takes a line, given also without its indent, as a Number. If it is
// none, neither [Number.Decimal] nor [Number.Address] succeeds.
func AsNumber(line, text []byte) Number {
	digits := TrimEnd(text)
	indent := len(line) - len(text)
	return Number{
		digits:   digits,
		width:    indent + len(digits),
		Indented: indent > 0,
		Spaced:   startsWith(text[len(digits):], ' '),
	}
}

// A number that is this wide with its indent, or has this many digits, is long
// enough for an address.
const (
	minAddressWidth  = 16
	minAddressDigits = 5
)

// Decimal returns the number if it is decimal.
func (n *Number) Decimal() (uint64, bool) { return parseDecimal(n.digits) }

// LongAsAddress reports whether the number is long enough for an address.
func (n *Number) LongAsAddress() bool {
	return n.width >= minAddressWidth || len(n.digits) >= minAddressDigits
}

// Address returns the number if it is hexadecimal, and long enough for an address.
func (n *Number) Address() (uint64, bool) {
	addr, ok := parseHex(n.digits)
	return addr, ok && n.LongAsAddress()
}

// WideAsID reports whether the number is as wide as a column of ids or periods.
func (n *Number) WideAsID() bool { return n.width >= idWidth && n.width < minAddressWidth }

// FillsIPColumn reports whether the number is exactly as wide as an ip that
// begins a line.
func (n *Number) FillsIPColumn() bool { return n.width == ipWidth }
