package perf

import (
	"bytes"
	"math"
	"slices"

	"github.com/pgokit/pgokit/mmap"
)

// perf script prints whichever columns it is asked for, always in this order:
//
//	comm pid/tid [cpu] misc tod time: period event: ... ip sym (dso) ... brstack
//
// Nothing says which are there. Three have a shape of their own, and the others
// are found beside those or by their width.
const (
	// A width counts from the end of the word before, or the start of the line.
	periodWidth = 10 // "%10lu"
	ipWidth     = 17 // " %16lx"
	idWidth     = 5  // "%5d", or 7 in later versions
)

// A token is a word of a line.
type token struct {
	text  []byte
	width int
}

// columns is what a line says before its branch entries or side-band record.
type columns struct {
	pid    mmap.PID // AnyPID unless both ids are there
	tid    TID      // a lone id is taken as this, though it may be the pid
	time   Time
	period uint64
	event  []byte
	ip     uint64

	hasTID, hasTime, hasCPU, hasIP bool
	words                          int

	entries  []byte // the rest of the line from its first branch entry, if any
	sideBand []byte // the rest of the line after "PERF_RECORD_", if that is there
}

// hasHeader reports whether the line has a column that comes before the ip.
func (c *columns) hasHeader() bool {
	return c.hasTID || c.hasTime || c.hasCPU || c.period != 0 || c.event != nil
}

// A columnParser holds the memory for parsing columns.
type columnParser struct{ tokens []token }

func (p *columnParser) parse(line []byte, c *columns) {
	*c = columns{pid: mmap.AnyPID}
	gap := p.split(line, c)
	tokens := p.tokens
	c.words = len(tokens)
	if anchor := findAnchor(tokens); anchor >= 0 {
		c.readBackwards(tokens[:anchor+1])
		rest := c.readForwards(tokens[anchor+1:])
		c.readIP(rest, len(rest) > 0)
		return
	}
	end := slices.IndexFunc(tokens, isIP)
	// Text from other tools has no padding, and an ip shows by standing right
	// before the entries. perf puts a second space after any other column.
	narrow := end < 0 && c.entries != nil && len(tokens) > 0 && isNarrowIP(tokens[len(tokens)-1], gap)
	switch {
	case narrow:
		end = len(tokens) - 1
	case end < 0:
		end = len(tokens)
	}
	c.readWithoutAnchor(tokens[:end])
	c.readIP(tokens[end:], narrow)
}

// split cuts line into tokens up to its entries or side-band record, and returns
// the number of spaces before that.
func (p *columnParser) split(line []byte, c *columns) (gap int) {
	const maxTokens = 256 // the columns that matter come early
	p.tokens = p.tokens[:0]
	for {
		rest := skipSpace(line)
		if gap = len(line) - len(rest); len(rest) == 0 {
			return gap
		}
		if _, digits, after := cutAddress(rest); digits > 0 && len(after) > 0 && (after[0] == '/' || after[0] == '(') {
			c.entries = rest
			return gap
		}
		if after, ok := bytes.CutPrefix(rest, []byte("PERF_RECORD_")); ok {
			c.sideBand = after
			return gap
		}
		n := 1
		for n < len(rest) && rest[n] > ' ' {
			n++
		}
		if len(p.tokens) < maxTokens {
			p.tokens = append(p.tokens, token{rest[:n], gap + n})
		}
		line = rest[n:]
	}
}

// findAnchor returns the index of the time, else of the cpu, else of pid/tid,
// or -1. A command's name can look like anything, but comes first.
func findAnchor(tokens []token) int {
	anchor := -1
	for i, t := range tokens {
		switch last := t.text[len(t.text)-1]; {
		case last == ':':
			if _, ok := parseTime(t.text); ok {
				return i
			}
		case last == ']':
			if isCPU(t.text) {
				anchor = i
			}
		case isIP(t) && (i == 0 || anchor != i-1 || t.width > ipWidth): // else a period after padded ids
			return anchor
		case last <= '9':
			if _, _, ok := parseIDs(t.text, '/'); ok {
				anchor = i
			}
		}
	}
	return anchor
}

// readBackwards reads the columns up to the time, from the last of tokens.
func (c *columns) readBackwards(tokens []token) {
	for i := len(tokens) - 1; i >= 0; i-- {
		text := tokens[i].text
		if id, ok := parseID(text); ok {
			// A number that ends a command's name is not padded, though
			// nothing is in text from other tools.
			unpadded := tokens[0].width == len(tokens[0].text) && (c.hasTime || c.entries != nil)
			if c.hasTID = tokens[i].width >= idWidth || i == 0 || unpadded; c.hasTID {
				c.tid = TID(id)
			}
			return
		}
		if pid, tid, ok := parseIDs(text, '/'); ok {
			c.pid, c.tid, c.hasTID = pid, tid, true
			return
		}
		if time, ok := parseTime(text); ok {
			c.time, c.hasTime = time, true
		} else if isCPU(text) {
			c.hasCPU = true
		} else if !isMiscOrDate(text) {
			return
		}
	}
}

// readForwards reads the period and event, and returns the tokens after them.
func (c *columns) readForwards(tokens []token) []token {
	for !c.hasTime && len(tokens) > 0 && isMiscOrDate(tokens[0].text) {
		tokens = tokens[1:]
	}
	if len(tokens) > 0 {
		t := tokens[0]
		padded := t.width >= periodWidth && t.width <= ipWidth
		if n, ok := parseDecimal(t.text); ok && (padded || len(tokens) > 1 && (isEvent(tokens[1].text) || t.width <= ipWidth)) {
			c.period, tokens = n, tokens[1:]
		}
	}
	if len(tokens) > 0 && isEvent(tokens[0].text) {
		c.event, tokens = tokens[0].text[:len(tokens[0].text)-1], tokens[1:]
	}
	return tokens
}

// readWithoutAnchor reads the columns before the ip where there can be only a
// name, one id, a period and an event.
func (c *columns) readWithoutAnchor(tokens []token) {
	if last := len(tokens) - 1; last >= 0 && isEvent(tokens[last].text) {
		c.event, tokens = tokens[last].text[:len(tokens[last].text)-1], tokens[:last]
	}
	if last := len(tokens) - 1; last >= 0 && tokens[last].width >= periodWidth {
		if n, ok := parseDecimal(tokens[last].text); ok {
			c.period, tokens = n, tokens[:last]
		}
	}
	c.readBackwards(tokens)
}

// readIP finds the ip among the tokens after the event. Other columns as wide,
// such as addr and weight, come before it.
func (c *columns) readIP(tokens []token, orFirst bool) {
	for _, t := range slices.Backward(tokens) {
		if t.width >= ipWidth {
			if c.ip, c.hasIP = parseHex(t.text); c.hasIP {
				return
			}
		}
	}
	if c.ip = 0; orFirst {
		if ip, ok := parseHex(tokens[0].text); ok {
			c.ip, c.hasIP = ip, true
		}
	}
}

func isIP(t token) bool { return t.width >= ipWidth && isHex(t.text) }

func isNarrowIP(t token, gap int) bool {
	_, decimal := parseDecimal(t.text)
	return isHex(t.text) && (gap == 1 || !decimal && len(t.text) >= 6)
}

func isHex(text []byte) bool {
	_, ok := parseHex(text)
	return ok
}

func isEvent(text []byte) bool { return len(text) > 1 && text[len(text)-1] == ':' }

// isCPU matches "[003]", and "[-01]" for none.
func isCPU(text []byte) bool {
	if len(text) < 3 || text[0] != '[' || text[len(text)-1] != ']' {
		return false
	}
	_, ok := parseID(text[1 : len(text)-1])
	return ok
}

// isMiscOrDate matches the letters of the misc column and both words of tod.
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
func parseIDs(text []byte, separator byte) (mmap.PID, TID, bool) {
	i := bytes.IndexByte(text, separator)
	if i < 0 {
		return 0, 0, false
	}
	pid, pidOK := parseID(text[:i])
	tid, tidOK := parseID(text[i+1:])
	return mmap.PID(pid), TID(tid), pidOK && tidOK
}

// parseTime parses seconds with up to nine decimals, and a colon.
func parseTime(text []byte) (Time, bool) {
	point := bytes.IndexByte(text, '.')
	if point < 0 || text[len(text)-1] != ':' {
		return 0, false
	}
	decimals := text[point+1 : len(text)-1]
	seconds, secondsOK := parseDecimal(text[:point])
	nanos, nanosOK := parseDecimal(decimals)
	for i := len(decimals); i < 9; i++ {
		nanos *= 10
	}
	return Time(seconds*1e9 + nanos), secondsOK && nanosOK && len(decimals) <= 9
}
