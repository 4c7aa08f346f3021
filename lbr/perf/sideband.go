package perf

import "github.com/pgokit/pgokit/mmap"

// handleSideBand takes in a record of the kernel's that is no sample.
func (d *dataReader) handleSideBand(rec *rawRecord) error {
	switch rec.kind {
	case recordMmap, recordMmap2, recordComm, recordFork, recordExit, recordLost, recordLostSamples:
	default:
		return nil
	}
	// The trailer is found from the end, as the fields before it may have grown.
	a := d.attrs.ofSideBand(rec.body)
	end := len(rec.body) - sizeOf(a.trailer)
	if end < 0 {
		return rec.tooShort()
	}
	var time Time
	timed := a.trailer&sampleTime != 0
	if timed {
		time = Time(d.order.u64(rec.body[end+sizeOf(a.trailer&sampleTID):]))
	}

	c := &cursor{data: rec.body[:end], order: d.order}
	var r Record
	switch rec.kind {
	case recordMmap, recordMmap2:
		r = decodeMmap(c, rec, time)
	case recordComm:
		pid, tid := toPID(c.u32()), TID(c.u32())
		r = &Comm{PID: pid, TID: tid, Time: time, Name: cString(c.data), Exec: rec.misc&miscCommExec != 0}
	case recordFork, recordExit:
		r = decodeTask(c, rec, time)
	default:
		if n := d.lostSamples(c, rec, a, time); n > 0 {
			r, timed = &Lost{Time: time, Samples: n}, timed && time != 0
		}
	}
	if c.short {
		return rec.tooShort()
	}
	if r != nil {
		d.pushSideBand(r, time, timed)
	}
	return nil
}

func decodeMmap(c *cursor, rec *rawRecord, time Time) *Mmap {
	r := &Mmap{PID: toPID(c.u32()), TID: TID(c.u32()), Time: time}
	if rec.mode() == modeKernel {
		r.PID = mmap.KernelPID
	}
	m := &r.Mapping
	m.Start, m.Size, m.Offset = mmap.Addr(c.u64()), c.u64(), mmap.Offset(c.u64())
	m.Perm = mmap.Read | mmap.Exec
	if rec.misc&miscMmapData != 0 {
		m.Perm = mmap.Read
	}
	if rec.kind == recordMmap2 {
		// The id, after its size and padding, takes the place of the inode.
		if file := c.bytes(4 + buildIDSize); !c.short && rec.misc&miscMmapBuildID != 0 {
			m.BuildID = toBuildID(file[4:][:min(file[0], buildIDSize)])
		}
		// Both are zero where perf made up the record and did not know them.
		if prot, flags := c.u32(), c.u32(); prot|flags != 0 {
			m.Perm = mmap.Perm(prot) & (mmap.Read | mmap.Write | mmap.Exec)
		}
	}
	m.Path = cString(c.data)
	return r
}

func decodeTask(c *cursor, rec *rawRecord, time Time) Record {
	pid, parent, tid, parentTID := toPID(c.u32()), toPID(c.u32()), TID(c.u32()), TID(c.u32())
	if rec.kind == recordExit {
		return &Exit{PID: pid, TID: tid, Time: time}
	}
	return &Fork{PID: pid, Parent: parent, TID: tid, ParentTID: parentTID, Time: time, Synthesized: rec.misc&miscForkExec != 0}
}

// lostSamples returns the losses in a record that no earlier one has reported.
func (d *dataReader) lostSamples(c *cursor, rec *rawRecord, a *attr, time Time) uint64 {
	if rec.kind == recordLost {
		c.u64() // the event's id
		n := c.u64()
		d.lost += n
		return n
	}
	n := c.u64()
	switch {
	case rec.misc&miscLostByFilter != 0:
		return 0 // dropped on purpose, by perf record --filter
	case a.readFormat&readLost != 0 && time == 0:
		// Since 6.1, perf ends a recording with each event's total, which
		// includes what the kernel has reported along the way.
		known := min(n, d.lost)
		d.lost -= known
		return n - known
	}
	return n
}
