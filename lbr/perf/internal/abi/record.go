// Package abi is the layout of what the kernel's perf_event_open gives, as
// linux/perf_event.h defines it: the attribute that describes an event, and the
// records in its ring buffer. It knows nothing of files, which package datafile
// builds around these.
package abi

import (
	"github.com/pgokit/pgokit/internal/byteorder"
	"github.com/pgokit/pgokit/lbr/perf/internal/fault"
	"github.com/pgokit/pgokit/mmap"
)

// Sizes in bytes.
const (
	WordSize      = 8
	HeaderSize    = 8         // of perf_event_header, which begins every record
	MaxRecordSize = 1<<16 - 1 // with the header
	BuildIDSize   = 20        // of the field that holds a build id
)

// A RecordType is the kind of a record: a PERF_RECORD_* value.
type RecordType uint32

// The types of the kernel's records that are read or written.
const (
	RecordMmap          RecordType = 1
	RecordLost          RecordType = 2
	RecordComm          RecordType = 3
	RecordExit          RecordType = 4
	RecordFork          RecordType = 7
	RecordSample        RecordType = 9
	RecordMmap2         RecordType = 10
	RecordLostSamples   RecordType = 13
	RecordDeferredStack RecordType = 22 // PERF_RECORD_CALLCHAIN_DEFERRED

	lastKnownRecord = RecordDeferredStack
)

// FromKernel reports whether t is a type that the kernel is known to write.
func (t RecordType) FromKernel() bool { return t >= RecordMmap && t <= lastKnownRecord }

// Misc is the misc field of a record. It holds the CPU's mode, and flags that
// depend on the record's type.
type Misc uint16

// The modes.
const (
	ModeKernel      Misc = 1
	ModeUser        Misc = 2
	modeGuestKernel Misc = 4
	modeGuestUser   Misc = 5
	modeMask        Misc = 7
)

// The flags.
const (
	MiscMmapData     Misc = 1 << 13
	MiscCommExec     Misc = 1 << 13
	MiscForkExec     Misc = 1 << 13
	MiscMmapBuildID  Misc = 1 << 14
	MiscBuildIDSize  Misc = 1 << 15
	MiscLostByFilter Misc = 1 << 15
)

// Has reports whether a flag is set.
func (m Misc) Has(flag Misc) bool { return m&flag != 0 }

// InKernel reports whether the mode is that of the host's kernel.
func (m Misc) InKernel() bool { return m&modeMask == ModeKernel }

// InGuest reports whether the mode is one of a virtual machine.
func (m Misc) InGuest() bool { return m&modeMask == modeGuestKernel || m&modeMask == modeGuestUser }

// A Record is a record as it is stored.
type Record struct {
	Type   RecordType
	Misc   Misc
	Body   []byte // what follows the header
	Offset int64  // of the header in the input, for errors
}

// ParseHeader parses the [HeaderSize] bytes that b begins with. The size that
// they state includes themselves.
func ParseHeader(b []byte, order byteorder.Order) (kind RecordType, misc Misc, size int) {
	word := order.Uint64(b)
	if order == byteorder.BigEndian {
		return RecordType(word >> 32), Misc(word >> 16), int(uint16(word))
	}
	return RecordType(word), Misc(word >> 32), int(word >> 48)
}

// TooShort returns the error for a body that ends before its fields do.
func (r *Record) TooShort() error {
	return fault.At(r.Offset, fault.ErrMalformed,
		"a record of type %d has %d bytes, too few for its fields", r.Type, HeaderSize+len(r.Body))
}

// PID converts a recorded pid. The kernel writes -1 for a task that is almost
// gone, and can then be running nothing but the kernel.
func PID(pid uint32) mmap.PID { return max(mmap.PID(pid), mmap.KernelPID) }
