package perf

import (
	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
	"github.com/pgokit/pgokit/mmap"
)

func decodeMmap(c *abi.Cursor, rec *abi.Record, time Time) *Mmap {
	r := &Mmap{Time: time}
	r.PID = abi.PID(c.Uint32())
	r.TID = TID(c.Uint32())
	if rec.Misc.InKernel() {
		r.PID = mmap.KernelPID
	}
	m := &r.Mapping
	m.Start = mmap.Addr(c.Uint64())
	m.Size = c.Uint64()
	m.Offset = mmap.Offset(c.Uint64())
	m.Perm = mmap.Read | mmap.Exec
	if rec.Misc.Has(abi.MiscMmapData) {
		m.Perm = mmap.Read
	}
	if rec.Type == abi.RecordMmap2 {
		// A build id takes the place of the device and inode.
		size := c.Bytes(4) // one byte, and padding
		id := c.Bytes(abi.BuildIDSize)
		if !c.Short() && rec.Misc.Has(abi.MiscMmapBuildID) {
			m.BuildID = emptyIfZero(mmap.BuildID(id[:min(size[0], abi.BuildIDSize)]))
		}
		// Both are zero where perf made up the record and did not know them.
		prot := c.Uint32()
		flags := c.Uint32()
		if prot != 0 || flags != 0 {
			m.Perm = mmap.Perm(prot) & (mmap.Read | mmap.Write | mmap.Exec)
		}
	}
	m.Path = abi.CString(c.Rest())
	return r
}
