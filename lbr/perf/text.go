package perf

import (
	"bytes"
	"cmp"
	"io"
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
	opts *Options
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

func newTextReader(in *input, opts *Options, info *Info) *textReader {
	return &textReader{in: in, opts: opts, info: info, table: textEvents{stated: opts.BranchFilter}, threads: map[TID]mmap.PID{}}
}

func (t *textReader) events() []*Event { return slices.Clone(t.table.list) }

func (t *textReader) fill(b *Batch) error {
	t.out = b
	defer t.table.freeze()
	for first := true; ; first = false {
		// The byte after a line is needed too: a tab there announces a frame.
		n := bytes.IndexByte(t.in.rest, '\n')
		if t.tooLong(n) {
			return errorOnLine(t.line+1, ErrLimit, "the line is longer than MaxLineLength, %d bytes", t.opts.MaxLineLength)
		}
		switch {
		case n >= 0 && (n+1 < len(t.in.rest) || t.in.err != nil):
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
		t.open = t.open && (t.stack.loose || t.stack.len() == 0 && t.sample.IP != 0)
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
	case len(text) == 0 || c.sideBand != nil:
		return false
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
			return len(rest) > 0 || e.flags >= flags
		}
		flags = max(e.flags, minFlags)
	}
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
		t.stack.loose = t.stack.loose && !t.stack.indented
		return t.endSample(nil)
	case bytes.IndexByte(indent, '\t') >= 0 || t.open && t.sample.IP == 0 && !t.stack.loose && len(indent) > 0:
		if addr, rest, ok := cutFrame(text); ok && (line[0] == '\t' || !t.beginsSample(line)) {
			return t.addFrame(addr, rest, false)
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

// readNumber takes in a line that is a lone repeat count or address.
func (t *textReader) readNumber(line, text []byte) (done bool, err error) {
	addr, digits := leadingHex(text)
	width := len(line) - len(text) + digits
	number := trimEnd(text)
	if count, ok := parseDecimal(number); ok && (width < idWidth || len(text) == len(line)) {
		// A lone id column has five places or more, and a space after it.
		if isID := width >= idWidth && len(text) > len(number) && text[len(number)] == ' '; isID && (t.sawTID || t.frameFollows()) {
			return false, nil
		}
		err = t.endSample(nil)
		t.repeat, t.hasRepeat = count, true
		return true, err
	}
	if digits == len(number) && (width >= ipWidth || len(text) == len(line) && digits >= 6 && !t.frameFollows()) {
		t.stack.indented = t.stack.indented || width > ipWidth
		return true, t.addFrame(addr, nil, true)
	}
	return false, nil
}

func (t *textReader) frameFollows() bool { return len(t.in.rest) > 0 && t.in.rest[0] == '\t' }

// readColumns takes in a line that is neither blank, a comment nor a frame.
func (t *textReader) readColumns(line []byte) error {
	c := &t.columns
	t.parser.parse(line, c)
	switch {
	case c.sideBand != nil:
		err := t.endSample(nil)
		t.readSideBand(c, line)
		return err
	case c.entries != nil && bytes.Contains(line[:len(line)-len(c.entries)], []byte("/-/")):
		t.skip(line) // the rest of a line that a warning broke into
		return nil
	case c.entries != nil && t.open && !c.hasIP && !c.hasHeader():
		// With srcline, a source line comes between an ip and its entries.
		t.stack.loose = t.stack.loose && c.words > 0
		return t.endSample(c.entries)
	case c.entries != nil:
		return cmp.Or(t.beginSample(c), t.endSample(c.entries))
	case c.hasIP || c.hasTime:
		t.lastLength = len(trimEnd(line))
		return t.beginSample(c)
	case t.stack.len() > 0 && isSourceLine(line) || t.open && isSourceLine(line) && !t.frameFollows():
		t.stack.inlined = t.stack.inlined || bytes.HasSuffix(trimEnd(line), []byte(inlinedMark))
		return nil
	case t.frameFollows() && (c.hasTID || bytes.HasSuffix(bytes.TrimSuffix(line, []byte("\r")), []byte(" "))):
		return t.beginSample(c)
	}
	t.skip(line)
	return nil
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

// addFrame adds a frame to the open sample, or opens one. A loose frame is an
// address without a tab, which may yet turn out to be a sample of its own.
func (t *textReader) addFrame(addr uint64, rest []byte, loose bool) error {
	// No call stack in loose lines is this deep, and a list of addresses is.
	const maxLoose = 1024
	if !t.open || loose && (t.stack.len() == 0 && t.sample.IP != 0 || t.stack.loose && t.stack.len() >= min(maxLoose, t.opts.MaxDepth)) {
		indented := t.stack.indented
		if err := t.beginSample(&columns{pid: mmap.AnyPID}); err != nil {
			return err
		}
		t.stack.loose, t.stack.indented = loose, indented
	}
	t.stack.loose = t.stack.loose && loose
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
	if frames := t.stack.frames; t.stack.loose {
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
