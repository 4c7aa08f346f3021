package perf

import (
	"cmp"

	"github.com/pgokit/pgokit/lbr/perf/internal/deferred"
	"github.com/pgokit/pgokit/lbr/perf/internal/fault"
	"github.com/pgokit/pgokit/lbr/perf/internal/script"
	"github.com/pgokit/pgokit/mmap"
)

// A stackForm says how sure it is that lines of addresses are one call stack.
// With no tab before them they may each be a sample, as -F ip prints those, and
// are taken as such unless what follows shows otherwise. Surer forms are lower.
type stackForm uint8

const (
	certain  stackForm = iota
	untabbed           // a stack if a blank line or a line of branch entries follows
	ipColumn           // aligned like samples: a stack if branch entries follow
)

// beginSample ends the open sample, and opens one with the given columns.
func (t *textReader) beginSample(c *script.Columns) error {
	err := t.endSample(nil)
	t.open = true
	t.sawTID = c.HasTID
	t.sample = textSample{Sample: Sample{PID: c.PID, TID: TID(c.TID), Time: Time(c.Time), IP: c.IP, Period: c.Period}}
	t.isStack = false
	t.mode = c.Mode()
	t.registers = script.Registers{}
	t.eventName = append(t.eventName[:0], c.Event...)
	if c.HasTID && c.PID == mmap.AnyPID {
		if pid, ok := t.threads[t.sample.TID]; ok {
			t.sample.PID = pid
		}
	}
	return err
}

// beginStack ends the open sample, and opens a deferred call stack.
func (t *textReader) beginStack(c *script.Columns, line []byte) error {
	cookie, ok := script.ParseCookie(c.Deferred)
	if !ok {
		return fault.OnLine(t.line, ErrUnsupported,
			"want a cookie such as [cookie: b00000006] for a deferred call stack, got %.100q", script.TrimEnd(line))
	}
	err := t.beginSample(c)
	t.isStack = true
	t.sample.cookie = cookie
	return err
}

// addFrame adds a frame to the open sample, or opens one.
func (t *textReader) addFrame(addr uint64, rest []byte, form stackForm) error {
	// No call stack without tabs is this deep, and a list of samples is.
	const maxUncertain = 1024
	afterWholeSample := t.stack.Len() == 0 && t.sample.IP != 0
	inLongList := t.form != certain && t.stack.Len() >= min(maxUncertain, t.opts.MaxDepth)
	if !t.open || form != certain && (afterWholeSample || inLongList) {
		if err := t.beginSample(&script.Columns{PID: mmap.AnyPID}); err != nil {
			return err
		}
		t.form = form
	}
	t.form = min(t.form, form)
	t.stack.Add(addr, rest)
	if t.stack.Len() > t.opts.MaxDepth {
		return fault.OnLine(t.line, ErrLimit,
			"the call stack has more than %d frames; raise ReadOptions.MaxDepth", t.opts.MaxDepth)
	}
	return nil
}

// endSample delivers the open sample, if any, with the given branch entries.
func (t *textReader) endSample(entries []byte) error {
	if !t.open {
		return nil
	}
	defer t.closeSample()
	s := &t.sample
	if t.isStack {
		t.out.addStack(deferred.Key{TID: int32(s.TID), Cookie: s.cookie}, &t.stack)
		return nil
	}
	var err error
	if entries != nil {
		err = t.entries.add(entries, t.line)
	}
	frames := t.stack.Frames
	if t.form != certain {
		// The addresses were no call stack, so each is a sample.
		last := len(frames) - 1
		for _, ip := range frames[:last] {
			s.IP = ip
			err = cmp.Or(err, t.deliver(nil))
		}
		s.IP = frames[last]
	} else if len(frames) > 0 {
		t.useStack()
	}
	return cmp.Or(err, t.deliver(entries))
}

func (t *textReader) closeSample() {
	t.open = false
	t.form = certain
	t.tabbed = false
	t.stack.Reset()
}

// deliver adds the open sample to the batch, unless its repeat count is 0 or it
// is a guest's.
func (t *textReader) deliver(entries []byte) error {
	s := &t.sample
	hasStack := len(s.Stack) > 0 || s.cookie != 0
	s.Event = t.table.lookUp(t.eventName, entries != nil, hasStack)
	if s.Event == nil {
		return fault.OnLine(t.line, ErrLimit, "more than %d events", maxEvents)
	}
	if hasStack {
		t.table.noteDoubts(t.mode, t.registers)
	}
	neverTaken := t.hasRepeat && t.repeat == 0
	s.Repeat = t.repeat
	t.repeat, t.hasRepeat = 0, false
	t.sawSample = true
	t.sawRecord = true
	switch {
	case neverTaken:
	case t.mode == script.GuestMode:
		t.info.GuestSamples++
	case entries == nil:
		t.out.addSample(s, item{}, t.in.Offset())
	default:
		t.out.addSample(s, item{data: entries, chunk: t.in.Chunk().Retain(), pos: t.line}, t.in.Offset())
	}
	return nil
}
