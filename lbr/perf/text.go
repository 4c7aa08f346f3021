package perf

import (
	"bytes"
	"cmp"
	"slices"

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
type textReader struct {
	in   *input
	opts *ReadOptions
	info *Info
	out  *Batch
	line int64
	// lastLength is the length of the last line with an ip among its columns.
	lastLength int

	parser  columnParser
	columns columns
	stack   textStack
	table   textEvents
	threads map[TID]mmap.PID

	// The sample whose lines are being read.
	open      bool
	sample    Sample
	eventName []byte

	repeat     uint64 // the count of the next sample, if hasRepeat
	hasRepeat  bool
	sawTID     bool   // the last sample had a thread id
	sawSample  bool   // there has been a sample
	sawRecord  bool   // there has been a record of any kind
	firstStray string // for the error if there is none
}

func newTextReader(in *input, opts *ReadOptions, info *Info) *textReader {
	return &textReader{
		in: in, opts: opts, info: info,
		table:   textEvents{stated: opts.BranchFilter},
		threads: map[TID]mmap.PID{0: 0}, // no line introduces the idle task
	}
}

func (t *textReader) events() []*Event { return slices.Clone(t.table.list) }

// lookahead is how much of the next line can decide what a line is.
const lookahead = len(" 0x")

func (t *textReader) frameFollows() bool  { return bytes.HasPrefix(t.in.rest, []byte("\t")) }
func (t *textReader) entriesFollow() bool { return bytes.HasPrefix(t.in.rest, []byte(" 0x")) }

func (t *textReader) fill(b *Batch) error {
	t.out = b
	defer t.table.freeze()
	for first := true; ; first = false {
		n := bytes.IndexByte(t.in.rest, '\n')
		if t.tooLong(n) {
			return errorOnLine(t.line+1, ErrLimit, "the line is longer than MaxLineLength, %d bytes", t.opts.MaxLineLength)
		}
		switch {
		case n >= 0 && (n+lookahead < len(t.in.rest) || t.in.err != nil):
			if err := t.readLine(t.in.take(n + 1)[:n]); err != nil {
				return err
			}
		case t.in.err != nil:
			return t.finish()
		case !first:
			return nil // one chunk makes one batch
		default:
			t.in.read()
		}
	}
}

// tooLong reports whether the next line, which ends at n or, if that is
// negative, has not ended yet, is over the limit.
func (t *textReader) tooLong(n int) bool {
	if n < 0 {
		n = len(t.in.rest)
	}
	return n > t.opts.MaxLineLength && len(bytes.TrimSuffix(t.in.rest[:n], []byte("\r"))) > t.opts.MaxLineLength
}

func isComment(text []byte) bool {
	return len(text) > 0 && (text[0] == '#' || text[0] == ';' || bytes.HasPrefix(text, []byte("//")))
}

// isInstruction matches a line of brstackinsn, which has tabs around an address.
func isInstruction(line []byte) bool {
	return len(line) > ipWidth && line[0] == '\t' && line[ipWidth] == '\t'
}

// readLine takes in a line without its line feed.
func (t *textReader) readLine(line []byte) error {
	t.line++
	text := skipSpace(line)
	indent := line[:len(line)-len(text)]
	switch {
	case len(text) == 0:
		if t.stack.form == untabbed {
			t.stack.form = certain
		}
		return t.endSample(nil)
	case bytes.IndexByte(indent, '\t') >= 0 || t.open && t.sample.IP == 0 && t.stack.form == certain && len(indent) > 0:
		if addr, rest, ok := cutFrame(text); ok && (line[0] == '\t' || !t.beginsSample(line)) {
			return t.addFrame(addr, rest, certain)
		}
	}
	if text[0] == '#' {
		t.table.readHeaderLine(string(trimEnd(text)), t.info)
		return nil
	}
	if isComment(text) || isInstruction(line) {
		t.skip(text)
		return nil
	}
	if done, err := t.readNumber(line, text); done {
		return err
	}
	return t.readColumns(line)
}

// beginsSample reports whether a line that could be a frame with spaces for its
// tab has the columns or entries of a sample instead.
func (t *textReader) beginsSample(line []byte) bool {
	c := &t.columns
	t.parser.parse(line, c)
	return !c.hasIP || c.hasHeader() || c.entries != nil || c.sideBand != nil
}

// readNumber takes in a line that is a lone repeat count or address, given also
// without its indent.
func (t *textReader) readNumber(line, text []byte) (done bool, err error) {
	const addressWidth, addressDigits = 16, 5 // either marks an address
	number := trimEnd(text)
	indented := len(text) < len(line)
	width := len(line) - len(text) + len(number)
	count, decimal := parseDecimal(number)
	if decimal && width >= idWidth && width < addressWidth {
		// It is a column of ids or periods if perf's padding or its neighbors say so.
		spaced := bytes.HasPrefix(text[len(number):], []byte(" "))
		if indented && spaced || (indented || spaced) && (t.sawTID || t.frameFollows()) {
			return false, nil
		}
	}
	isAddress := width >= addressWidth || len(number) >= addressDigits
	if decimal && (!indented || !isAddress) {
		err = t.endSample(nil)
		t.repeat, t.hasRepeat = count, true
		return true, err
	}
	addr, ok := parseHex(number)
	switch {
	case !ok || !isAddress || !indented && t.frameFollows(): // the last is a command's name
		return false, nil
	case width == ipWidth:
		return true, t.addFrame(addr, nil, ipColumn)
	}
	return true, t.addFrame(addr, nil, untabbed)
}

// readColumns takes in a line that is neither blank, a comment nor a frame.
func (t *textReader) readColumns(line []byte) error {
	c := &t.columns
	t.parser.parse(line, c)
	switch {
	case c.sideBand != nil:
		err := t.endSample(nil)
		t.readSideBand(c, line)
		return err
	case c.entries != nil && c.words > 0 && bytes.Contains(t.parser.tokens[0].text, []byte("/-/")):
		t.skip(line) // the rest of a line that a warning broke into
		return nil
	case c.entries != nil && t.open && !c.hasIP && !c.hasHeader():
		if c.words == 0 { // else srcline put them under an ip
			t.stack.form = certain
		}
		return t.endSample(c.entries)
	case c.entries != nil:
		return cmp.Or(t.beginSample(c), t.endSample(c.entries))
	case c.hasIP || c.hasTime:
		t.lastLength = len(trimEnd(line))
		return t.beginSample(c)
	case t.open && isSourceLine(line) && (t.stack.len() > 0 || !t.frameFollows()):
		t.stack.inlined = t.stack.inlined || bytes.HasSuffix(trimEnd(line), []byte(inlinedMark))
		return nil
	case t.frameFollows() && (c.hasTID || endsInSpace(line)), t.entriesFollow() && c.hasTID && endsInSpace(line):
		return t.beginSample(c)
	}
	t.skip(line)
	return nil
}

// endsInSpace tells columns, after each of which perf puts a space, from prose.
func endsInSpace(line []byte) bool {
	return bytes.HasSuffix(bytes.TrimSuffix(line, []byte("\r")), []byte(" "))
}

// isSourceLine matches the line that srcline adds under an address.
func isSourceLine(line []byte) bool {
	return len(line) > 2 && string(line[:2]) == "  " && line[2] > ' ' && bytes.ContainsAny(line, ":[")
}

func (t *textReader) skip(line []byte) {
	if t.info.SkippedLines++; t.firstStray == "" {
		t.firstStray = quoteStray(t.line, line)
	}
}

// beginSample ends the open sample, and opens one with the given columns.
func (t *textReader) beginSample(c *columns) error {
	err := t.endSample(nil)
	t.open, t.sawTID = true, c.hasTID
	t.sample = Sample{PID: c.pid, TID: c.tid, Time: c.time, IP: c.ip, Period: c.period}
	t.eventName = append(t.eventName[:0], c.event...)
	if c.hasTID && c.pid == mmap.AnyPID {
		if pid, ok := t.threads[c.tid]; ok {
			t.sample.PID = pid
		}
	}
	return err
}

// addFrame adds a frame to the open sample, or opens one.
func (t *textReader) addFrame(addr uint64, rest []byte, form stackForm) error {
	// No call stack without tabs is this deep, and a list of samples is.
	const maxUncertain = 1024
	afterSample := t.stack.len() == 0 && t.sample.IP != 0
	longList := t.stack.form != certain && t.stack.len() >= min(maxUncertain, t.opts.MaxDepth)
	if !t.open || form != certain && (afterSample || longList) {
		if err := t.beginSample(&columns{pid: mmap.AnyPID}); err != nil {
			return err
		}
		t.stack.form = form
	}
	t.stack.form = min(t.stack.form, form)
	if t.stack.add(addr, rest); t.stack.len() > t.opts.MaxDepth {
		return errorOnLine(t.line, ErrLimit, "the call stack has more frames than MaxDepth, %d", t.opts.MaxDepth)
	}
	return nil
}

// endSample delivers the open sample, if any, with the given branch entries.
func (t *textReader) endSample(entries []byte) (err error) {
	if !t.open {
		return nil
	}
	s := &t.sample
	if frames := t.stack.frames; t.stack.form != certain {
		for _, s.IP = range frames[:len(frames)-1] {
			err = cmp.Or(err, t.deliver(nil))
		}
		s.IP = frames[len(frames)-1]
	} else if len(frames) > 0 {
		s.IP, s.Stack, s.StackFiles = frames[0], frames, t.stack.files
	}
	err = cmp.Or(err, t.deliver(entries))
	t.open = false
	t.stack.reset()
	return err
}

func (t *textReader) deliver(entries []byte) error {
	s := &t.sample
	if s.Event = t.table.lookUp(t.eventName, entries != nil, len(s.Stack) > 0); s.Event == nil {
		return errorOnLine(t.line, ErrLimit, "more than %d events", maxEvents)
	}
	never := t.hasRepeat && t.repeat == 0
	s.Repeat, t.repeat, t.hasRepeat = t.repeat, 0, false
	t.sawSample, t.sawRecord = true, true
	switch {
	case never:
	case entries == nil:
		t.out.addSample(s, item{})
	default:
		t.out.addSample(s, item{data: entries, chunk: t.in.chunk.retain(), pos: t.line})
	}
	return nil
}
