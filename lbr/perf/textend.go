package perf

import (
	"bytes"
	"cmp"
	"io"
)

// finish takes in the last line, which has no line ending and may be cut.
func (t *textReader) finish() error {
	if err := t.in.failure(); err != nil {
		return err
	}
	last := t.in.take(len(t.in.rest))
	t.info.Truncated = t.info.Truncated || t.in.cut
	if len(last) > 0 && (t.in.cut || !t.looksWhole(last)) || t.in.cut && t.stack.len() > 0 {
		t.info.Truncated = true
		// The cut line may have been a part of the open sample.
		t.open = t.open && (t.stack.form != certain || t.stack.len() == 0 && t.sample.IP != 0)
	} else if err := t.readLine(last); err != nil {
		return err
	}
	if err := t.endSample(nil); err != nil || t.sawRecord {
		return cmp.Or(err, io.EOF)
	}
	if t.info.Truncated && t.firstStray == "" {
		return errorOnLine(t.line+1, ErrTruncated, "the text ends before any whole sample, in %.60q", last)
	}
	return errorAt(0, ErrUnsupported, "want perf.data or the text of perf script, got text with no sample in it%s", t.firstStray)
}

// looksWhole reports whether a line with no ending shows that nothing that it
// says is cut short.
func (t *textReader) looksWhole(line []byte) bool {
	c := &t.columns
	t.parser.parse(line, c)
	switch text := skipSpace(line); {
	case isComment(text) || len(text) == 0 && !t.open:
		return true
	case c.entries != nil:
		return endsWithWholeEntry(c.entries)
	case len(text) == 0:
		return false
	case c.sideBand != nil:
		return parseTaskLine(string(c.sideBand)) != nil // the others end in a name or number
	}
	// An ip is whole if it reaches the column where it should end.
	last := t.parser.tokens[len(t.parser.tokens)-1]
	aligned := c.words == 1 && last.width == ipWidth || len(line) == t.lastLength
	return !t.table.branches && (isIP(last) && aligned || bytes.HasSuffix(last.text, []byte(")")) && (c.hasIP || t.open))
}

// endsWithWholeEntry reports whether the last entry has all of its fields.
func endsWithWholeEntry(text []byte) bool {
	if bytes.HasSuffix(text, []byte("/")) {
		return false
	}
	flags := minFlags
	for {
		e, rest, ok := parseEntry(text)
		if !ok {
			return false
		}
		if text = skipSpace(rest); len(text) == 0 || text[0] != '0' {
			// With no flags to end it, a target is whole if it is near its source.
			const near = 64 << 10
			return len(rest) > 0 || e.flags >= max(flags, minFlags) || flags == 0 && max(e.From, e.To)-min(e.From, e.To) < near
		}
		flags = e.flags
	}
}
