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
		if rec.Misc.Has(abi.MiscMmapBuildID) {
			m.BuildID = decodeBuildID(c)
		} else {
			m.Inode = decodeInode(c)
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

// decodeBuildID decodes the build id that takes the place of the inode.
func decodeBuildID(c *abi.Cursor) mmap.BuildID {
	size := c.Bytes(4) // one byte, and padding
	id := c.Bytes(abi.BuildIDSize)
	if c.Short() {
		return ""
	}
	return emptyIfZero(mmap.BuildID(id[:min(size[0], abi.BuildIDSize)]))
}

func decodeInode(c *abi.Cursor) mmap.Inode {
	var inode mmap.Inode
	inode.Major = c.Uint32()
	inode.Minor = c.Uint32()
	inode.Number = c.Uint64()
	inode.Generation = c.Uint64()
	return inode
}
