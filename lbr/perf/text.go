package perf

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"

	"github.com/pgokit/pgokit/lbr/perf/internal/chunk"
	"github.com/pgokit/pgokit/lbr/perf/internal/fault"
	"github.com/pgokit/pgokit/lbr/perf/internal/script"
	"github.com/pgokit/pgokit/mmap"
)

// A textReader reads the output of perf script, line by line. A sample is one
// line or, with a call stack, these:
//
//	app  100  12.345678:  cycles:      its columns, or a blank line
//		          4005dc main (/bin/app)  a frame on each line, after a tab
//	 0x4005c8/0x4005dc/P/-/-/0 ...      its branch entries, or a blank line
//
// The entries are nearly all of the text, and are left for [Batch.Sample].
// This file decides what each line is, and textsample.go puts samples together.
type textReader struct {
	in   *chunk.Input
	opts *ReadOptions
	info *Info
	out  textOutput
	line int64

	parser  script.Parser
	columns script.Columns
	table   textEvents
	entries entryCheck
	usual   usualLines
	threads map[TID]mmap.PID

	// The open sample is the one whose lines are being read.
	open   bool
	sample textSample
	// isStack is set if it is no sample, but the deferred call stack of sample.cookie.
	isStack   bool
	mode      script.Mode
	registers script.Registers
	eventName []byte
	stack     script.Stack
	form      stackForm
	tabbed    bool // it has frames, and the last had its tab

	repeat     uint64 // the count of the next sample, if hasRepeat
	hasRepeat  bool
	sawTID     bool   // the last sample had a thread id
	sawSample  bool   // there has been a sample
	sawRecord  bool   // there has been a record of any kind
	firstStray string // for the error if there is none
}

func newTextReader(in *chunk.Input, opts *ReadOptions, info *Info, j *joiner) *textReader {
	return &textReader{
		in:      in,
		opts:    opts,
		info:    info,
		out:     textOutput{joiner: j},
		entries: entryCheck{flags: -1},
		table:   textEvents{stated: opts.BranchFilter},
		threads: map[TID]mmap.PID{0: 0}, // no line introduces the idle task
	}
}

func (t *textReader) events() []*Event { return slices.Clone(t.table.list) }

func (t *textReader) frameFollows() bool  { return script.BeginsWithFrame(t.in.Bytes()) }
func (t *textReader) entriesFollow() bool { return script.BeginsWithEntries(t.in.Bytes()) }

func (t *textReader) fill(b *Batch) error {
	t.out.batch = b
	defer t.table.freeze()
	for first := true; ; first = false {
		rest := t.in.Bytes()
		end := bytes.IndexByte(rest, '\n')
		if t.tooLong(rest, end) {
			return fault.OnLine(t.line+1, ErrLimit,
				"the line is longer than %d bytes; raise ReadOptions.MaxLineLength", t.opts.MaxLineLength)
		}
		// The start of the next line can decide what this one is.
		canDecide := end+script.Lookahead < len(rest) || t.in.Ended()
		switch {
		case end >= 0 && canDecide:
			t.in.Take(end + 1)
			if err := t.readLine(rest[:end]); err != nil {
				return err
			}
			if t.tabbed {
				t.readBareFrames()
			}
		case t.in.Ended():
			return t.finish()
		case !first:
			return nil // one chunk makes one batch
		default:
			t.in.Fill()
		}
	}
}

// tooLong reports whether the first line of text is over the limit. It ends at
// end or, if that is negative, has not ended yet.
func (t *textReader) tooLong(text []byte, end int) bool {
	if end < 0 {
		end = len(text)
	}
	return end > t.opts.MaxLineLength && len(bytes.TrimSuffix(text[:end], []byte("\r"))) > t.opts.MaxLineLength
}

// readLine takes in a line without its line feed.
func (t *textReader) readLine(line []byte) error {
	t.line++
	if done, err := t.readBareLine(line); done {
		return err
	}
	text := script.SkipSpace(line)
	if len(text) == 0 {
		if t.form == untabbed {
			t.form = certain
		}
		return t.endSample(nil)
	}
	if t.tabbed && !script.BeginsWithFrame(line) && t.isTail(line) {
		return t.readTail(line)
	}
	// A terminal or an editor may have turned a frame's tab into spaces.
	indent := line[:len(line)-len(text)]
	awaitsFrames := t.open && t.sample.IP == 0 && t.form == certain
	if bytes.IndexByte(indent, '\t') >= 0 || awaitsFrames && len(indent) > 0 {
		addr, rest, ok := script.CutFrame(text)
		if ok && (script.BeginsWithFrame(line) || !t.beginsSample(line)) {
			err := t.addFrame(addr, rest, certain)
			t.tabbed = script.BeginsWithFrame(line)
			t.usual.frame = script.ShapeOfFrame(line, addr, rest)
			return err
		}
	}
	if text[0] == '#' {
		return t.readHeaderLine(string(script.TrimEnd(text)))
	}
	if script.IsInstruction(line) {
		return t.readInstruction(text)
	}
	if script.IsComment(text) || script.IsSourceCode(line) {
		t.skip(text)
		return nil
	}
	number := script.AsNumber(line, text)
	if done, err := t.readNumber(&number); done {
		return err
	}
	return t.readColumns(line)
}

// isTail reports whether a line after frames has the last columns of their sample.
func (t *textReader) isTail(line []byte) bool {
	if !script.IsTail(line) {
		return false
	}
	// The name of a command can look like a physical address.
	t.parser.Parse(line, &t.columns)
	return !t.columns.HasHeader() && t.columns.SideBand == nil
}

// readTail ends the open sample with the line that isTail has just parsed.
func (t *textReader) readTail(line []byte) error {
	c := &t.columns
	if c.Entries == nil {
		if _, err := t.checkForeignEntries(c, line); err != nil {
			return err
		}
	}
	t.registers = c.Registers()
	return t.endSample(c.Entries)
}

// beginsSample reports whether a line that could be a frame with spaces for its
// tab has the columns or entries of a sample instead.
func (t *textReader) beginsSample(line []byte) bool {
	c := &t.columns
	t.parser.Parse(line, c)
	return !c.HasIP || c.HasHeader() || c.Entries != nil || c.SideBand != nil
}

// readHeaderLine takes what it needs from a line of perf script --header.
func (t *textReader) readHeaderLine(line string) error {
	if arch, ok := script.ParseArchLine(line); ok {
		t.info.Arch = arch
	}
	if event, ok := script.ParseEventLine(line); ok {
		return t.table.declare(event, t.line)
	}
	return nil
}

// readNumber takes in a line if it is a lone repeat count or address.
func (t *textReader) readNumber(n *script.Number) (done bool, err error) {
	if count, ok := n.Decimal(); ok {
		if t.isLoneColumn(n) {
			return false, nil
		}
		if !n.Indented || !n.LongAsAddress() {
			err := t.endSample(nil)
			t.repeat, t.hasRepeat = count, true
			return true, err
		}
	}
	addr, ok := n.Address()
	isCommandName := !n.Indented && t.frameFollows() // such as "decade"
	switch {
	case !ok || isCommandName:
		return false, nil
	case n.FillsIPColumn():
		t.usual.sample = script.ShapeOfLoneIP(addr)
		return true, t.addFrame(addr, nil, ipColumn)
	}
	return true, t.addFrame(addr, nil, untabbed)
}

// isLoneColumn reports whether a decimal number is a column of ids or periods.
// perf's padding on both sides says so, or that on one side and the lines around.
func (t *textReader) isLoneColumn(n *script.Number) bool {
	if !n.WideAsID() {
		return false
	}
	if n.Indented && n.Spaced {
		return true
	}
	return (n.Indented || n.Spaced) && (t.sawTID || t.frameFollows())
}

// readColumns takes in a line that is neither blank, a comment nor a frame.
func (t *textReader) readColumns(line []byte) error {
	c := &t.columns
	t.parser.Parse(line, c)
	if c.Entries == nil && c.SideBand == nil {
		broken, err := t.checkForeignEntries(c, line)
		if broken {
			t.skip(line)
		}
		if broken || err != nil {
			return err
		}
	}
	switch {
	case c.Deferred != nil:
		return t.beginStack(c, line)
	case c.SideBand != nil:
		err := t.endSample(nil)
		t.readSideBand(c, line)
		return err
	case c.BeginsInsideEntry(), c.Entries == nil && script.IsMetric(line):
		t.skip(line)
		return nil
	case c.Entries != nil:
		return t.readEntries(c, line)
	case c.HasIP || c.HasTime:
		t.usual.sample = script.ShapeOfSample(c, line)
		return t.beginSample(c)
	case t.open && script.IsSourceLine(line) && (t.stack.Len() > 0 || !t.frameFollows()):
		t.stack.AddSourceLine(line)
		return nil
	case t.headsNextLines(c, line):
		return t.beginSample(c)
	}
	t.skip(line)
	return nil
}

// readEntries takes in a line with branch entries, which is a whole sample or
// ends the open one.
func (t *textReader) readEntries(c *script.Columns, line []byte) error {
	if endsOpenSample := t.open && !c.HasIP && !c.HasHeader(); endsOpenSample {
		// With words before them, they follow a source line that is under an ip.
		if len(c.Words) == 0 {
			t.form = certain
		}
		return t.endSample(c.Entries)
	}
	t.usual.sample = script.ShapeOfSample(c, line)
	beginErr := t.beginSample(c)
	endErr := t.endSample(c.Entries)
	return cmp.Or(beginErr, endErr)
}

// headsNextLines reports whether a line with neither an ip nor a time has the
// columns of a sample whose frames or entries follow.
func (t *textReader) headsNextLines(c *script.Columns, line []byte) bool {
	if t.frameFollows() {
		return c.HasTID || script.EndsInSpace(line)
	}
	return t.entriesFollow() && c.HasTID && script.EndsInSpace(line)
}

// skip counts a stray line.
func (t *textReader) skip(line []byte) {
	t.info.SkippedLines++
	if t.firstStray == "" {
		t.firstStray = fmt.Sprintf("; line %d is %.60q", t.line, script.TrimEnd(line))
	}
}
