package perf

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

// The framing of perf.data, as linux/perf_event.h and perf's
// perf.data-file-format.txt define it.
const (
	magicLittleEndian = "PERFILE2"
	magicBigEndian    = "2ELIFREP"

	pipeHeaderSize   = 16
	fileHeaderSize   = 104
	sectionSize      = 16 // an offset and a size
	recordHeaderSize = 8
	maxRecordSize    = 1<<16 - 1
	buildIDSize      = 20
)

// A recordType is the kind of a record: the kernel's below 64, then perf's own.
type recordType uint32

const (
	recordMmap        recordType = 1
	recordLost        recordType = 2
	recordComm        recordType = 3
	recordExit        recordType = 4
	recordFork        recordType = 7
	recordSample      recordType = 9
	recordMmap2       recordType = 10
	recordLostSamples recordType = 13
	lastKernelRecord  recordType = 21

	recordAttr          recordType = 64
	recordEventType     recordType = 65
	recordTracingData   recordType = 66
	recordBuildID       recordType = 67
	recordFinishedRound recordType = 68
	recordAuxtraceInfo  recordType = 70
	recordAuxtrace      recordType = 71
	recordEventUpdate   recordType = 78
	recordFeature       recordType = 80
	recordCompressed    recordType = 81
	recordCompressed2   recordType = 83
	lastPerfRecord      recordType = 84

	// A type above this is taken for damage, not for news.
	maxRecordType recordType = 1<<16 - 1
)

// The misc field of a record holds a mode, and flags that depend on the type.
const (
	modeMask        = 7
	modeKernel      = 1
	modeUser        = 2
	modeGuestKernel = 4
	modeGuestUser   = 5

	miscMmapData     = 1 << 13
	miscCommExec     = 1 << 13
	miscForkExec     = 1 << 13
	miscMmapBuildID  = 1 << 14
	miscBuildIDSize  = 1 << 15
	miscLostByFilter = 1 << 15
)

// The features, which are optional sections that describe the recording.
const (
	featureBuildID   = 2
	featureHostname  = 3
	featureArch      = 6
	featureEventDesc = 12
	featureDirFormat = 24
)

// eventUpdateName is the kind of recordEventUpdate that names an event.
const eventUpdateName = 2

// A call stack holds markers among its addresses, which are small negative
// numbers that say whose frames follow.
const (
	contextKernel = 1<<64 - 128
	contextUser   = 1<<64 - 512
	firstContext  = 1<<64 - 4095
)

// A byteOrder is that of the recording machine. Unlike a [binary.ByteOrder], it
// costs no call for each value.
type byteOrder struct{ big bool }

func (o byteOrder) u16(b []byte) uint16 {
	if o.big {
		return binary.BigEndian.Uint16(b)
	}
	return binary.LittleEndian.Uint16(b)
}

func (o byteOrder) u32(b []byte) uint32 {
	if o.big {
		return binary.BigEndian.Uint32(b)
	}
	return binary.LittleEndian.Uint32(b)
}

func (o byteOrder) u64(b []byte) uint64 {
	if o.big {
		return binary.BigEndian.Uint64(b)
	}
	return binary.LittleEndian.Uint64(b)
}

// bitFields reads a word of C bit fields so that the first is bit 0. Big-endian
// compilers allot them from the other end.
func (o byteOrder) bitFields(b []byte) uint64 {
	if o.big {
		return bits.Reverse64(binary.BigEndian.Uint64(b))
	}
	return binary.LittleEndian.Uint64(b)
}

// A rawRecord is a record of perf.data as it is stored.
type rawRecord struct {
	kind   recordType
	misc   uint16
	body   []byte
	offset int64
}

func (r *rawRecord) mode() uint16 { return r.misc & modeMask }
func (r *rawRecord) guest() bool  { return r.mode() == modeGuestKernel || r.mode() == modeGuestUser }

func (r *rawRecord) tooShort() error {
	return errorAt(r.offset, ErrMalformed, "a record of type %d has %d bytes, too few for its fields", r.kind, recordHeaderSize+len(r.body))
}

// A cursor reads fields in turn. Past the end it yields zeros and sets short,
// so that a parser reads straight down and checks once.
type cursor struct {
	data  []byte
	order byteOrder
	short bool
}

// array consumes n elements of the given size, and returns their bytes.
func (c *cursor) array(n, size uint64) []byte {
	over, total := bits.Mul64(n, size)
	if over != 0 || total > uint64(len(c.data)) {
		c.data, c.short = nil, true
		return nil
	}
	field := c.data[:total]
	c.data = c.data[total:]
	return field
}

func (c *cursor) bytes(n uint64) []byte { return c.array(n, 1) }

func (c *cursor) u32() uint32 {
	if b := c.bytes(4); b != nil {
		return c.order.u32(b)
	}
	return 0
}

func (c *cursor) u64() uint64 {
	if b := c.bytes(8); b != nil {
		return c.order.u64(b)
	}
	return 0
}

// sizedString reads a string of a feature: a length, then padded text.
func (c *cursor) sizedString() string { return cString(c.bytes(uint64(c.u32()))) }

// cString returns the text before the first NUL of b, or all of b.
func cString(b []byte) string {
	text, _, _ := bytes.Cut(b, []byte{0})
	return string(text)
}
