package script

import "bytes"

// A Shape is the outline of a line with an address: a frame, or a sample up to
// its entries. A text's last line has no ending both if it is cut and if an editor
// has trimmed it, and its likeness to the line before tells which. The zero Shape
// stands for no line.
type Shape struct {
	addr    uint64
	end     int // the column at which the address ends
	width   int // of the address, with the spaces before it
	numbers int // how many words up to the address are as wide as one
	after   ending
	// padded is set if the address is as wide as perf makes it in that place.
	padded bool
}

// An ending is what follows the address.
type ending uint8

const (
	noLine ending = iota
	nothing
	symbol   // or any other column
	openFile // a parenthesis that is not closed
	file
)

func endingOf(rest []byte) ending {
	rest = bytes.TrimSuffix(TrimEnd(rest), []byte(inlinedMark))
	switch {
	case len(rest) == 0:
		return nothing
	case rest[len(rest)-1] == ')' && bytes.Contains(rest, []byte(" (")):
		return file
	case bytes.LastIndexByte(rest, '(') > bytes.LastIndexByte(rest, ')'):
		return openFile
	}
	return symbol
}

// ShapeOfFrame returns the shape of a line that [CutFrame] has cut.
func ShapeOfFrame(line []byte, addr uint64, rest []byte) Shape {
	end := len(line) - len(rest)
	return Shape{addr: addr, end: end, width: end, numbers: 1, after: endingOf(rest), padded: end == ipWidth}
}

// ShapeOfLoneIP returns the shape of a line that [Number.FillsIPColumn].
func ShapeOfLoneIP(addr uint64) Shape {
	return Shape{addr: addr, end: ipWidth, width: ipWidth, numbers: 1, after: nothing, padded: true}
}

// ShapeOfSample returns the shape of a line with the given columns.
func ShapeOfSample(c *Columns, line []byte) Shape {
	if !c.HasIP {
		return Shape{}
	}
	s := Shape{addr: c.IP, width: c.Words[c.ipWord].width}
	for _, w := range c.Words[:c.ipWord+1] {
		s.end += w.width
		if w.width >= ipWidth {
			s.numbers++
		}
	}
	s.after = endingOf(line[s.end : len(line)-len(c.Entries)])
	if c.ipWord == 0 {
		s.padded = s.width == ipWidth
	} else {
		// These columns end in one space, where others are padded on their right.
		before := c.Words[c.ipWord-1].Text
		_, isNumber := parseDecimal(before)
		s.padded = s.width == ipWidth+1 && (isNumber || isEvent(before) || isCPU(before))
	}
	return s
}

// IsWhole reports whether a line with no ending shows its whole address, and all
// else that the usual line has.
func (s Shape) IsWhole(usual Shape) bool {
	if s.after == openFile {
		return false
	}
	if usual.after == noLine {
		return s.after != nothing || s.padded
	}
	switch {
	case s.numbers < usual.numbers && s.end < usual.end: // the address is of a column before the ip
		return false
	case s.after == nothing && usual.after != nothing:
		return false
	case s.after == symbol && usual.after == file:
		return false
	case s.after != nothing:
		return true
	case usual.width < ipWidth: // text of another tool, which aligns nothing
		return s.padded || AreNear(s.addr, usual.addr)
	}
	return s.padded || s.end == usual.end
}
