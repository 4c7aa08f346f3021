package abi

import (
	"encoding/binary"
	"slices"

	"github.com/pgokit/pgokit/internal/byteorder"
	"github.com/pgokit/pgokit/lbr"
	"github.com/pgokit/pgokit/mmap"
)

// The body of a sample has those of these fields that its SampleType names:
//
//	identifier ip pid/tid time addr id stream_id cpu period    one word each
//	read callchain raw branch_stack ...                        of varying size
//
// perf's own reader of this layout is evsel__parse_sample.
const fixedFields = SampleIdentifier | SampleIP | SampleTID | SampleTime | SampleAddr |
	SampleID | SampleStreamID | SampleCPU | SamplePeriod

// A call stack holds markers among its addresses, which are small negative
// numbers that say whose frames follow.
const (
	ContextKernel       = 1<<64 - 128
	ContextUser         = 1<<64 - 512
	contextUserDeferred = 1<<64 - 640  // a cookie follows, in place of the user frames
	FirstContext        = 1<<64 - 4095 // no address is this high
)

// BranchEntrySize is the size of a perf_branch_entry: a source, a target, and a
// word of bit fields.
const BranchEntrySize = 3 * WordSize

// The bit fields of a branch entry that are read or written.
const (
	BranchMispredicted = 1 << 0
	BranchPredicted    = 1 << 1
	// perf inject sets this one when it makes branch stacks from Arm SPE data.
	branchNotTaken = 1 << 33

	// The spec field is 1 for a branch that was speculated and never ran. It is
	// 2 or 3 for one that ran, and 0 where the CPU records only those.
	branchSpec      = 3 << 24
	branchWrongPath = 1 << 24
	// bitFields reverses the bits within each field of a big-endian word too.
	branchWrongPathReversed = 2 << 24
)

// A Sample is the body of a sample, cut into its fields. Those that the event
// does not have are zero, except as noted.
type Sample struct {
	PID    mmap.PID // or mmap.AnyPID
	TID    int32
	Time   uint64
	IP     uint64
	Period uint64 // or the event's

	Counters    Counters
	Callchain   []byte // for [AppendFrames]
	BranchStack []byte // for [Entries.Decode]
}

// SampleIDOffset returns where the body of a sample has its event's id, if it does.
func (a *Attr) SampleIDOffset() (offset int, ok bool) {
	if a.SampleType.Has(SampleIdentifier) {
		return 0, true
	}
	return sizeOf(a.SampleType & (SampleIP | SampleTID | SampleTime | SampleAddr)), a.SampleType.Has(SampleID)
}

// PeekSample returns a sample's process and time, if it has them. That is all
// that is needed to put it in order, and is quicker than [Attr.ParseSample].
func (a *Attr) PeekSample(body []byte) (pid mmap.PID, time uint64, timed bool) {
	pid = mmap.AnyPID
	if len(body) < sizeOf(a.SampleType&fixedFields) {
		return pid, 0, false
	}
	body = body[sizeOf(a.SampleType&(SampleIdentifier|SampleIP)):]
	if a.SampleType.Has(SampleTID) {
		pid = PID(a.Order.Uint32(body))
		body = body[WordSize:]
	}
	if a.SampleType.Has(SampleTime) {
		return pid, a.Order.Uint64(body), true
	}
	return pid, 0, false
}

// ParseSample sets s from the body of a sample, and reports whether that was
// long enough. The slices of s are parts of body.
func (a *Attr) ParseSample(body []byte, s *Sample) bool {
	*s = Sample{PID: mmap.AnyPID, Period: a.Period}
	fixedSize := sizeOf(a.SampleType & fixedFields)
	if len(body) < fixedSize {
		return false
	}
	a.parseFixed(body[:fixedSize], s)

	c := NewCursor(body[fixedSize:], a.Order)
	if a.SampleType.Has(SampleRead) {
		s.Counters = a.parseCounters(&c)
	}
	if a.SampleType.Has(SampleCallchain) {
		s.Callchain = c.Array(c.Uint64(), WordSize)
	}
	if a.SampleType.Has(SampleRaw) {
		c.Bytes(uint64(c.Uint32()))
	}
	if a.SampleType.Has(SampleBranchStack) {
		entries := c.Uint64()
		if a.BranchSampleType&BranchHardwareIndex != 0 {
			c.Bytes(WordSize)
		}
		s.BranchStack = c.Array(entries, BranchEntrySize)
	}
	return !c.Short()
}

func (a *Attr) parseFixed(b []byte, s *Sample) {
	if a.SampleType.Has(SamplePeriod) {
		s.Period = a.Order.Uint64(b[len(b)-WordSize:])
	}
	if a.SampleType.Has(SampleIdentifier) {
		b = b[WordSize:]
	}
	if a.SampleType.Has(SampleIP) {
		s.IP = a.Order.Uint64(b)
		b = b[WordSize:]
	}
	if a.SampleType.Has(SampleTID) {
		s.PID = PID(a.Order.Uint32(b))
		s.TID = int32(a.Order.Uint32(b[4:]))
		b = b[WordSize:]
	}
	if a.SampleType.Has(SampleTime) {
		s.Time = a.Order.Uint64(b)
	}
}

// CutCookie returns a call stack without the cookie that stands for its user
// frames, and that cookie, if the frames are deferred.
func CutCookie(callchain []byte, order byteorder.Order) (_ []byte, cookie uint64, ok bool) {
	marker := len(callchain) - 2*WordSize
	if marker < 0 || order.Uint64(callchain[marker:]) != contextUserDeferred {
		return callchain, 0, false
	}
	return callchain[:marker], order.Uint64(callchain[marker+WordSize:]), true
}

// A DeferredStack is the body of a [RecordDeferredStack]. Its thread and time are
// those of the trailer, or else 0.
type DeferredStack struct {
	TID       int32
	Time      uint64
	Cookie    uint64
	Callchain []byte // for [AppendFrames]
}

// ParseDeferredStack parses a body, and reports whether that was long enough.
func (a *Attr) ParseDeferredStack(body []byte) (s DeferredStack, ok bool) {
	fields, time, ok := a.CutTrailer(body)
	if !ok {
		return s, false
	}
	s.Time = time
	if a.Trailer().Has(SampleTID) {
		s.TID = int32(a.Order.Uint32(body[len(fields)+4:]))
	}
	c := NewCursor(fields, a.Order)
	s.Cookie = c.Uint64()
	s.Callchain = c.Array(c.Uint64(), WordSize)
	return s, !c.Short()
}

// AppendFrames appends the addresses of a call stack, without its markers and
// its cookie.
func AppendFrames(stack []uint64, callchain []byte, order byteorder.Order) []uint64 {
	callchain, _, _ = CutCookie(callchain, order)
	for ; len(callchain) >= WordSize; callchain = callchain[WordSize:] {
		if addr := order.Uint64(callchain); addr < FirstContext {
			stack = append(stack, addr)
		}
	}
	return stack
}

// Entries are what is read of a branch stack, from perf.data or from text.
type Entries struct {
	// Branches lack the entries that are all zero, marked as not taken, or on a wrong path.
	Branches []lbr.Branch
	// Mispredicted has indexes in Branches.
	Mispredicted []int
	// WrongPath is the number of entries that were on a wrong path.
	WrongPath int
}

// Add appends a branch that was taken.
func (e *Entries) Add(b lbr.Branch, mispredicted bool) {
	if mispredicted {
		e.Mispredicted = append(e.Mispredicted, len(e.Branches))
	}
	e.Branches = append(e.Branches, b)
}

// Decode appends the entries of a sample's branch stack.
func (e *Entries) Decode(data []byte, order byteorder.Order) {
	specWrongPath := uint64(branchWrongPath)
	if order == byteorder.BigEndian {
		specWrongPath = branchWrongPathReversed
	}
	e.Branches = slices.Grow(e.Branches, len(data)/BranchEntrySize)
	for ; len(data) >= BranchEntrySize; data = data[BranchEntrySize:] {
		if order == byteorder.LittleEndian {
			data = e.decodePlain(data)
			if len(data) < BranchEntrySize {
				break
			}
		}
		from, to := order.Uint64(data), order.Uint64(data[WordSize:])
		switch flags := bitFields(data[2*WordSize:], order); {
		case from|to == 0:
		case flags&branchSpec == specWrongPath:
			e.WrongPath++
		case flags&branchNotTaken == 0:
			e.Add(lbr.Branch{From: from, To: to}, flags&BranchMispredicted != 0)
		}
	}
}

// decodePlain appends little-endian entries for as long as they were taken, predicted
// and on the right path, as nearly all are. It returns the data from the first other.
// Branches must have room for them.
func (e *Entries) decodePlain(data []byte) []byte {
	branches := e.Branches[:cap(e.Branches)]
	n := len(e.Branches)
	for ; len(data) >= BranchEntrySize && n < len(branches); data = data[BranchEntrySize:] {
		from := binary.LittleEndian.Uint64(data)
		flags := binary.LittleEndian.Uint64(data[2*WordSize:])
		if from == 0 || flags&(branchNotTaken|BranchMispredicted) != 0 || flags&branchSpec == branchWrongPath {
			break
		}
		branches[n] = lbr.Branch{From: from, To: binary.LittleEndian.Uint64(data[WordSize:])}
		n++
	}
	e.Branches = branches[:n]
	return data
}
