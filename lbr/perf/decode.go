package perf

import (
	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
)

// This file turns the kernel's records into those of this package. It knows
// nothing of files, rounds or the order of records.

// decodeSample fills s from a sample's body, and reports whether that was long enough.
func (a *attr) decodeSample(body []byte, s *Sample) bool {
	var raw abi.Sample
	ok := a.ParseSample(body, &raw)
	s.Event = a.event
	s.PID = raw.PID
	s.TID = TID(raw.TID)
	s.Time = Time(raw.Time)
	s.IP = raw.IP
	s.Period = raw.Period
	s.Repeat = 1
	s.Stack = abi.AppendFrames(s.Stack[:0], raw.Callchain, a.Order)
	s.StackFiles = s.StackFiles[:0]
	entries := abi.Entries{Branches: s.Branches[:0], Mispredicted: s.Mispredicted[:0]}
	entries.Decode(raw.BranchStack, a.Order)
	s.setEntries(entries)
	return ok
}

// A sideBand is a decoded side-band record, with its time if it has one.
type sideBand struct {
	record Record // nil if there is nothing to deliver
	time   Time
	timed  bool
}

// A sideBandDecoder decodes the kernel's records that are no samples.
type sideBandDecoder struct {
	reportedLost uint64 // the sum of the Lost records that the kernel wrote
}

// decode decodes a record of one of attrs, of which there must be at least one.
func (d *sideBandDecoder) decode(rec *abi.Record, attrs *attrSet) (sideBand, error) {
	a := attrs.ofSideBand(rec.Body)
	fields, time, hasTrailer := a.CutTrailer(rec.Body)
	side := sideBand{time: Time(time), timed: a.Trailer().Has(abi.SampleTime)}
	c := abi.NewCursor(fields, a.Order)
	switch rec.Type {
	case abi.RecordMmap, abi.RecordMmap2:
		side.record = decodeMmap(&c, rec, side.time)
	case abi.RecordComm:
		side.record = decodeComm(&c, rec, side.time)
	case abi.RecordFork, abi.RecordExit:
		side.record = decodeTask(&c, rec, side.time)
	case abi.RecordLost, abi.RecordLostSamples:
		if n := d.lostSamples(&c, rec, a, side.time); n > 0 {
			side.record = &Lost{Time: side.time, Samples: n}
		}
		if side.time == 0 { // it is a closing total, and not the oldest record
			side.timed = false
		}
	default:
		return sideBand{}, nil
	}
	if !hasTrailer || c.Short() {
		return sideBand{}, rec.TooShort()
	}
	return side, nil
}

func decodeComm(c *abi.Cursor, rec *abi.Record, time Time) *Comm {
	r := &Comm{Time: time, Exec: rec.Misc.Has(abi.MiscCommExec)}
	r.PID = abi.PID(c.Uint32())
	r.TID = TID(c.Uint32())
	r.Name = abi.CString(c.Rest())
	return r
}

// decodeTask decodes a fork or an exit, which have the same fields.
func decodeTask(c *abi.Cursor, rec *abi.Record, time Time) Record {
	pid := abi.PID(c.Uint32())
	parent := abi.PID(c.Uint32())
	tid := TID(c.Uint32())
	parentTID := TID(c.Uint32())
	if rec.Type == abi.RecordExit {
		return &Exit{PID: pid, TID: tid, Time: time}
	}
	synthesized := rec.Misc.Has(abi.MiscForkExec)
	return &Fork{PID: pid, Parent: parent, TID: tid, ParentTID: parentTID, Time: time, Synthesized: synthesized}
}

// lostSamples returns the losses in a record that no earlier one has reported.
func (d *sideBandDecoder) lostSamples(c *abi.Cursor, rec *abi.Record, a *attr, time Time) uint64 {
	if rec.Type == abi.RecordLost {
		c.Uint64() // the event's id
		n := c.Uint64()
		d.reportedLost += n
		return n
	}
	n := c.Uint64()
	switch {
	case rec.Misc.Has(abi.MiscLostByFilter):
		return 0 // dropped on purpose, by perf record --filter
	case a.ReadFormat&abi.ReadLost != 0 && time == 0:
		// Since 6.1, perf ends a recording with each event's total, which
		// includes what the kernel has reported along the way.
		known := min(n, d.reportedLost)
		d.reportedLost -= known
		return n - known
	}
	return n
}

func (s *Sample) setEntries(e abi.Entries) {
	s.Branches = e.Branches
	s.Mispredicted = e.Mispredicted
	s.WrongPathEntries = e.WrongPath
}
