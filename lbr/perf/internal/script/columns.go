package script

import (
	"bytes"
	"slices"

	"github.com/pgokit/pgokit/mmap"
)

// perf script prints whichever columns it is asked for, always in this order:
//
//	comm pid/tid [cpu] misc tod time: period event: ... ip sym (dso) ... brstack
//
// Nothing says which are there. The time, the cpu and pid/tid have a shape of
// their own, and the last of them that a line has is its anchor. The others are
// found beside the anchor, or by their width.
const (
	// A width counts from the end of the word before, or the start of the line.
	periodWidth = 10 // "%10lu"
	ipWidth     = 17 // " %16lx"
	idWidth     = 5  // "%5d", or 7 in later versions
)

// Columns is what a line says before its branch entries or side-band record.
// Its slices are parts of the line.
type Columns struct {
	PID    mmap.PID // AnyPID unless both ids are there
	TID    int32    // a lone id is taken as this, though it may be the pid
	Time   uint64   // in nanoseconds
	Period uint64
	Event  []byte
	IP     uint64

	HasTID, HasTime, HasCPU, HasIP bool

	// Words are all the words before Entries, SideBand or Deferred. They are valid
	// until the Parser is used again.
	Words []Word

	Entries  []byte // the rest of the line from its first branch entry, if any
	SideBand []byte // the rest of the line after "PERF_RECORD_", if that is there
	Deferred []byte // the rest of the line after "DEFERRED CALLCHAIN", if that is there

	tail   []Word // the last of Words, from a column that follows the ip on
	gap    int    // the number of spaces after Words
	lastID int    // the index in Words of the cpu or else the thread, if there is one
	ipWord int    // the index in Words of the ip, if there is one
}

// HasHeader reports whether the line has a column that comes before the ip.
func (c *Columns) HasHeader() bool {
	return c.HasTID || c.HasTime || c.HasCPU || c.Period != 0 || c.Event != nil
}

// A Parser holds the memory for parsing columns. The zero Parser is ready to use.
type Parser struct{ words []Word }

// Parse sets c to the columns of line.
func (p *Parser) Parse(line []byte, c *Columns) {
	*c = Columns{PID: mmap.AnyPID}
	c.gap = p.split(line, c)
	words := p.words
	c.Words = words
	if tail := slices.IndexFunc(words, beginsTail); tail >= 0 {
		words, c.tail = words[:tail], words[tail:]
	}
	if anchor := findAnchor(words); anchor >= 0 {
		c.readBackwards(words[:anchor+1])
		rest := c.readForwards(words[anchor+1:])
		c.readIP(rest)
		if !c.HasIP && len(rest) > 0 {
			c.readNarrowIP(rest[0])
		}
		return
	}
	if first := slices.IndexFunc(words, Word.IsIP); first >= 0 {
		c.readWithoutAnchor(words[:first])
		c.readIP(words[first:])
		return
	}
	if last := len(words) - 1; c.Entries != nil && last >= 0 && words[last].isNarrowIP(c.gap) {
		c.readWithoutAnchor(words[:last])
		c.readNarrowIP(words[last])
		return
	}
	c.readWithoutAnchor(words)
}

// split cuts line into words up to its entries or side-band record, and returns
// the number of spaces before that.
func (p *Parser) split(line []byte, c *Columns) (gap int) {
	const maxWords = 256 // the columns that matter come early
	p.words = p.words[:0]
	for {
		rest := SkipSpace(line)
		gap = len(line) - len(rest)
		if len(rest) == 0 {
			return gap
		}
		if beginsEntry(rest) {
			c.Entries = rest
			return gap
		}
		if after, ok := bytes.CutPrefix(rest, []byte("PERF_RECORD_")); ok {
			c.SideBand = after
			return gap
		}
		if after, ok := bytes.CutPrefix(rest, []byte(deferredMark)); ok {
			c.Deferred = after
			return gap
		}
		n := wordLength(rest)
		if len(p.words) < maxWords {
			p.words = append(p.words, Word{Text: rest[:n], width: gap + n, index: len(p.words)})
		}
		line = rest[n:]
	}
}

// findAnchor returns the index of the time, else of the cpu, else of pid/tid,
// or -1. A command's name can look like anything, but comes first.
func findAnchor(words []Word) int {
	anchor := -1
	for i, w := range words {
		// The padding of the ids can make a period after them as wide as an ip.
		mayBePeriod := i > 0 && anchor == i-1 && w.width <= ipWidth
		switch last := w.Text[len(w.Text)-1]; {
		case last == ':':
			if _, ok := parseTime(w.Text); ok {
				return i
			}
		case last == ']':
			if isCPU(w.Text) {
				anchor = i
			}
		case w.IsIP() && !mayBePeriod:
			return anchor
		case last <= '9':
			if _, _, ok := parseIDs(w.Text, '/'); ok {
				anchor = i
			}
		}
	}
	return anchor
}

// readBackwards reads the columns up to the time, from the last of words.
func (c *Columns) readBackwards(words []Word) {
	for i := len(words) - 1; i >= 0; i-- {
		text := words[i].Text
		if id, ok := parseID(text); ok {
			if c.HasTime && !c.HasCPU && isBareCPU(words[:i+1]) {
				c.HasCPU = true
				c.lastID = i
				continue
			}
			// A number that is not padded ends a command's name, such as
			// "worker 2". But text from other tools pads nothing.
			fromOtherTool := words[0].width == len(words[0].Text) && (c.HasTime || c.Entries != nil)
			if words[i].width >= idWidth || i == 0 || fromOtherTool {
				c.TID, c.HasTID = id, true
				c.lastID = max(c.lastID, i)
			}
			return
		}
		if pid, tid, ok := parseIDs(text, '/'); ok {
			c.PID = pid
			c.TID, c.HasTID = tid, true
			c.lastID = max(c.lastID, i)
			return
		}
		switch time, isTime := parseTime(text); {
		case isTime:
			c.Time, c.HasTime = time, true
		case isCPU(text):
			c.HasCPU = true
			c.lastID = i
		case !isMiscOrDate(text):
			return
		}
	}
}

// isBareCPU reports whether the last of words, a number, is the cpu as perf script
// --Latency prints it after the thread.
func isBareCPU(words []Word) bool {
	last := len(words) - 1
	if last == 0 {
		return false
	}
	before := words[last-1]
	if _, _, ok := parseIDs(before.Text, '/'); ok {
		return before.width >= idWidth+len("/0")
	}
	_, isID := parseID(before.Text)
	return isID && before.width > idWidth && words[last].width == len(" 999")
}

// readForwards reads the period and event, and returns the words after them.
func (c *Columns) readForwards(words []Word) []Word {
	for !c.HasTime && len(words) > 0 && isMiscOrDate(words[0].Text) {
		words = words[1:]
	}
	if len(words) > 0 && isInPlaceOfPeriod(words) {
		if n, ok := parseDecimal(words[0].Text); ok {
			c.Period = n
			words = words[1:]
		}
	}
	if len(words) > 0 && isEvent(words[0].Text) {
		c.Event = eventName(words[0].Text)
		words = words[1:]
	}
	return words
}

// isInPlaceOfPeriod reports whether a decimal number as the first of words would
// be a period, rather than an ip that happens to have no letters.
func isInPlaceOfPeriod(words []Word) bool {
	width := words[0].width
	if len(words) == 1 {
		return width >= periodWidth && width <= ipWidth
	}
	return width <= ipWidth || isEvent(words[1].Text)
}

// readWithoutAnchor reads the columns before the ip where there can be only a
// name, one id, a period and an event.
func (c *Columns) readWithoutAnchor(words []Word) {
	if last := len(words) - 1; last >= 0 && isEvent(words[last].Text) {
		c.Event = eventName(words[last].Text)
		words = words[:last]
	}
	if last := len(words) - 1; last >= 0 && words[last].width >= periodWidth {
		if n, ok := parseDecimal(words[last].Text); ok {
			c.Period = n
			words = words[:last]
		}
	}
	c.readBackwards(words)
}

// readIP finds the ip among the words after the event. Other columns as wide,
// such as addr and weight, come before it.
func (c *Columns) readIP(words []Word) {
	for _, w := range slices.Backward(words) {
		if w.width < ipWidth {
			continue
		}
		if ip, ok := parseHex(w.Text); ok {
			c.IP, c.HasIP = ip, true
			c.ipWord = w.index
			return
		}
	}
}

// readNarrowIP takes a word that is not padded as the ip, if it is a number.
func (c *Columns) readNarrowIP(w Word) {
	if ip, ok := parseHex(w.Text); ok {
		c.IP, c.HasIP = ip, true
		c.ipWord = w.index
	}
}
