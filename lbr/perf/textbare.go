package perf

import (
	"cmp"

	"github.com/pgokit/pgokit/lbr/perf/internal/script"
	"github.com/pgokit/pgokit/mmap"
)

// This file has shortcuts for lines that hold nothing but addresses. They do what the
// rest of readLine would, without trying all that such a line cannot be. Lines are read
// on one core at a time, so their cost bounds the speed on any machine.

// readBareLine takes in a line if it is a whole sample, or the entries of the open one.
func (t *textReader) readBareLine(line []byte) (done bool, err error) {
	if t.open {
		entries, ok := script.CutBareEntries(line)
		if !ok {
			return false, nil
		}
		t.form = certain
		return true, t.endSample(entries)
	}
	ip, entries, ok := script.CutBareSample(line)
	if !ok {
		return false, nil
	}
	t.usual.sample = script.ShapeOfLoneIP(ip)
	beginErr := t.beginSample(&script.Columns{PID: mmap.AnyPID, IP: ip})
	endErr := t.endSample(entries)
	return true, cmp.Or(beginErr, endErr)
}

// readBareFrames takes in the frames that follow another.
func (t *textReader) readBareFrames() {
	if t.opts.MaxLineLength < script.BareFrameSize {
		return
	}
	n := t.stack.AddBareFrames(t.in.Bytes(), t.opts.MaxDepth)
	if n == 0 {
		return
	}
	lines := t.in.Take(n * script.BareFrameSize)
	t.line += int64(n)
	lastLine := lines[len(lines)-script.BareFrameSize : len(lines)-len("\n")]
	t.usual.frame = script.ShapeOfFrame(lastLine, t.stack.Frames[t.stack.Len()-1], nil)
}
