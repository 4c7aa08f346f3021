package script

import "bytes"

// CountFlags returns how often text has the flags of a branch entry, such as
// "/P/-/-". Every layout has had them, whatever stands for the addresses.
func CountFlags(text []byte) int {
	count := 0
	for {
		slash := bytes.IndexByte(text, '/')
		if slash < 0 {
			return count
		}
		if beginsFlags(text[slash:]) {
			count++
		}
		text = text[slash+1:]
	}
}

// beginsFlags reports whether text, which begins with a slash, goes on like
// "/P/-/-" or "/MN/X/A", with the prediction, transaction and abort.
func beginsFlags(text []byte) bool {
	const maxPrediction = len("PN")
	rest := bytes.TrimLeft(text[1:], "PMN-")
	prediction := len(text) - 1 - len(rest)
	if prediction == 0 || prediction > maxPrediction || len(rest) < len("/-/-") {
		return false
	}
	if rest[0] != '/' || rest[1] != '-' && rest[1] != 'X' || rest[2] != '/' || rest[3] != '-' && rest[3] != 'A' {
		return false
	}
	return len(rest) == len("/-/-") || rest[4] == '/' || rest[4] <= ' '
}

// HasAddressPairs reports whether several words are each two addresses with a sign
// between them, or many are one address, as entries would be in a layout without flags.
func (c *Columns) HasAddressPairs() bool {
	const inTwoEntries = 4
	addresses := 0
	for _, w := range c.Words {
		_, rest, ok := cutAddress(w.Text)
		switch {
		case ok && bytes.Contains(rest, []byte("0x")):
			addresses += 2
		case ok && len(rest) == 0:
			addresses++
		}
	}
	return addresses >= inTwoEntries
}

// BeginsInsideEntry reports whether the line is the rest of one that a warning
// broke into, in the middle of its entries.
func (c *Columns) BeginsInsideEntry() bool {
	if c.Entries == nil || len(c.Words) == 0 {
		return false
	}
	if bytes.Contains(c.Words[0].Text, []byte("/-/")) {
		return true
	}
	// File names can make several words of an entry, whose flags end the last.
	return CountFlags(c.Words[len(c.Words)-1].Text) > 0
}

// EndsInsideEntry reports whether the last words may be what a cut has left of a
// first entry.
func (c *Columns) EndsInsideEntry() bool {
	for _, w := range c.Words {
		followsIP := !c.HasIP || w.index > c.ipWord
		// Other columns can be 0 too, but those are wider or have a name.
		isLoneZero := string(w.Text) == "0" && w.index == len(c.Words)-1 && w.width <= len("  0") && c.tail == nil
		if followsIP && (bytes.HasPrefix(w.Text, []byte("0x")) || isLoneZero) {
			return true
		}
	}
	return false
}

// FromForeignEntry returns the end of a line, from about its first entry on.
func FromForeignEntry(line []byte) []byte {
	for i, c := range line {
		if c == '/' && beginsFlags(line[i:]) {
			const shown = 60 // of what comes before the flags
			return SkipSpace(line[max(i-shown, 0):])
		}
	}
	return SkipSpace(line)
}
