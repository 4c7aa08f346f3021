package perf

import (
	"strings"

	"github.com/pgokit/pgokit/lbr/perf/internal/script"
)

// readSideBand takes in a line of perf script's --show-*-events options.
func (t *textReader) readSideBand(c *script.Columns, line []byte) {
	var r Record
	var ok bool
	name, rest := script.CutRecordName(c.SideBand)
	switch name {
	case "MMAP", "MMAP2":
		r, ok = t.readMmap(c, rest)
	case "COMM":
		r, ok = t.readComm(c, rest)
	case "FORK", "EXIT":
		r, ok = t.readTask(c, name, rest)
	case "LOST":
		lost := &Lost{Time: Time(c.Time)}
		lost.Samples, ok = script.ParseLost(rest)
		r = lost
	default:
		return
	}
	switch {
	case !ok:
		t.skip(line)
	case r != nil:
		t.sawRecord = true
		t.out.addSideBand(r)
	}
}

// readMmap returns no record for a mapping of a virtual machine's guest.
func (t *textReader) readMmap(c *script.Columns, text string) (_ Record, ok bool) {
	thread, m, ok := script.ParseMmap(text)
	if !ok || strings.HasPrefix(m.Path, "[guest.") {
		return nil, ok
	}
	t.addThread(thread)
	m.BuildID = emptyIfZero(m.BuildID)
	return &Mmap{PID: thread.PID, TID: TID(thread.TID), Time: Time(c.Time), Mapping: m}, true
}

func (t *textReader) readComm(c *script.Columns, text string) (_ Record, ok bool) {
	comm, ok := script.ParseComm(text)
	if !ok {
		return nil, false
	}
	t.addThread(comm.Thread)
	return &Comm{PID: comm.PID, TID: TID(comm.TID), Time: Time(c.Time), Name: comm.Name, Exec: comm.Exec}, true
}

func (t *textReader) readTask(c *script.Columns, name, text string) (_ Record, ok bool) {
	thread, parent, ok := script.ParseTask(text)
	if !ok {
		return nil, false
	}
	t.addThread(thread)
	if name == "EXIT" {
		return &Exit{PID: thread.PID, TID: TID(thread.TID), Time: Time(c.Time)}, true
	}
	return &Fork{
		PID:       thread.PID,
		TID:       TID(thread.TID),
		Parent:    parent.PID,
		ParentTID: TID(parent.TID),
		Time:      Time(c.Time),
		// What perf makes up at the start shows only by having no time.
		Synthesized: c.HasTime && c.Time == 0 && !t.sawSample,
	}, true
}

// addThread notes the process of a thread, for samples that show one id only.
// An exit does not undo this, as a thread is still sampled on its way out.
func (t *textReader) addThread(thread script.Thread) {
	if thread.PID >= 0 {
		t.threads[TID(thread.TID)] = thread.PID
		t.threads[TID(thread.PID)] = thread.PID
	}
}
