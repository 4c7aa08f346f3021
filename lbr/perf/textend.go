package perf

import (
	"io"

	"github.com/pgokit/pgokit/lbr/perf/internal/fault"
	"github.com/pgokit/pgokit/lbr/perf/internal/script"
)

// finish takes in the last line, which has no line ending and may be cut. It
// returns io.EOF if all is well.
func (t *textReader) finish() error {
	if err := t.in.Err(); err != nil {
		return err
	}
	last := t.in.Take(len(t.in.Bytes()))
	lineIsCut := len(last) > 0 && (t.in.Cut() || !t.looksWhole(last))
	stackIsCut := t.in.Cut() && t.stack.Len() > 0
	if t.in.Cut() || lineIsCut {
		t.info.Truncated = true
	}
	if lineIsCut || stackIsCut {
		// What is missing may have been a part of the open sample.
		needsNoMoreLines := t.form != certain || t.stack.Len() == 0 && t.sample.IP != 0
		t.open = t.open && needsNoMoreLines
	} else if err := t.readLine(last); err != nil {
		return err
	}
	if err := t.endSample(nil); err != nil {
		return err
	}
	if err := t.entries.err(); err != nil {
		return err
	}
	switch {
	case t.sawRecord:
		return io.EOF
	case t.info.Truncated && t.firstStray == "":
		return fault.OnLine(t.line+1, ErrTruncated, "the text ends before any whole sample, in %.60q", last)
	}
	return fault.At(0, ErrUnsupported, wantRecording+", got text with no sample in it%s", t.firstStray)
}

// looksWhole reports whether a line with no ending shows that nothing that it
// says is cut short.
func (t *textReader) looksWhole(line []byte) bool {
	text := script.SkipSpace(line)
	if len(text) == 0 {
		return !t.open
	}
	if script.IsComment(text) || script.IsSourceCode(line) || script.IsMetric(line) {
		return true
	}
	if script.IsInstruction(line) {
		return !t.open
	}
	if addr, rest, ok := script.CutFrame(text); ok && script.BeginsWithFrame(line) {
		return script.ShapeOfFrame(line, addr, rest).IsWhole(t.usual.frame)
	}
	c := &t.columns
	isTail := t.tabbed && t.isTail(line)
	t.parser.Parse(line, c)
	switch {
	case c.Entries != nil:
		return script.EndsWithWholeEntry(c.Entries, t.entries.flags)
	case c.SideBand != nil:
		_, _, ok := script.ParseTask(string(c.SideBand)) // the others end in a name or number
		return ok
	case c.Deferred != nil:
		return false // its frames are missing
	case script.CountFlags(line) > 0:
		return true // it is refused
	case c.EndsInsideEntry():
		return false
	case isTail:
		return script.EndsInSpace(line) || !c.EndsInIPRegister()
	case c.HasIP:
		usual := t.usual.sample
		if t.open && t.stack.Len() > 0 && t.form == certain && !c.HasHeader() {
			usual = t.usual.frame // with spaces for its tab
		}
		return script.ShapeOfSample(c, line).IsWhole(usual)
	}
	return t.open && script.IsSourceLine(line)
}

// usualLines holds the shapes of the last lines with an address, for comparison
// with one that may be cut.
type usualLines struct{ sample, frame script.Shape }
