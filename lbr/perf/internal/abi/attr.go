package abi

import (
	"math/bits"

	"github.com/pgokit/pgokit/internal/byteorder"
)

// A SampleType is the set of fields that an event's samples have.
type SampleType uint64

// The fields up to the branch stack. All others follow it, and need no reading.
const (
	SampleIP          SampleType = 1 << 0
	SampleTID         SampleType = 1 << 1
	SampleTime        SampleType = 1 << 2
	SampleAddr        SampleType = 1 << 3
	SampleRead        SampleType = 1 << 4
	SampleCallchain   SampleType = 1 << 5
	SampleID          SampleType = 1 << 6
	SampleCPU         SampleType = 1 << 7
	SamplePeriod      SampleType = 1 << 8
	SampleStreamID    SampleType = 1 << 9
	SampleRaw         SampleType = 1 << 10
	SampleBranchStack SampleType = 1 << 11
	SampleIdentifier  SampleType = 1 << 16
)

// Has reports whether a field is in the set.
func (t SampleType) Has(field SampleType) bool { return t&field != 0 }

// A ReadFormat is the set of parts that a sample's counter values have.
type ReadFormat uint64

// The parts of the counter values.
const (
	ReadTimeEnabled ReadFormat = 1 << iota
	ReadTimeRunning
	ReadID
	ReadGroup
	ReadLost
)

// sizeOf returns the bytes that a set of one-word fields takes.
func sizeOf[T SampleType | ReadFormat](fields T) int {
	return WordSize * bits.OnesCount64(uint64(fields))
}

// AttrFlags are the bit fields of an attribute.
type AttrFlags uint64

// The flags that are read or written.
const (
	AttrInherit        AttrFlags = 1 << 1
	AttrExcludeUser    AttrFlags = 1 << 4
	AttrExcludeKernel  AttrFlags = 1 << 5
	AttrMmap           AttrFlags = 1 << 8
	AttrComm           AttrFlags = 1 << 9
	AttrFreq           AttrFlags = 1 << 10
	AttrTask           AttrFlags = 1 << 13
	AttrSampleIDAll    AttrFlags = 1 << 18
	AttrMmap2          AttrFlags = 1 << 23
	AttrCommExec       AttrFlags = 1 << 24
	AttrDeferCallchain AttrFlags = 1 << 38
)

// The bits of [Attr.BranchSampleType] that change the layout of a branch stack,
// not what it holds.
const (
	BranchHardwareIndex = 1 << 17
	BranchCounters      = 1 << 19
)

// Sizes of an attribute, which has grown with the kernel's versions.
const (
	MinAttrSize     = 64
	WrittenAttrSize = 112 // as since Linux 4.1
)

// The offsets of an attribute's fields.
const (
	attrTypeOffset             = 0
	attrSizeOffset             = 4
	attrConfigOffset           = 8
	attrPeriodOffset           = 16
	attrSampleTypeOffset       = 24
	attrReadFormatOffset       = 32
	attrFlagsOffset            = 40
	attrBranchSampleTypeOffset = 72
)

// An Attr is a perf_event_attr: what an event counts, and the layout of its records.
type Attr struct {
	// Order is the byte order of the machine that wrote the records.
	Order byteorder.Order

	Type             uint32
	Config           uint64
	Period           uint64 // 0 if it varies, because a frequency was asked for
	SampleType       SampleType
	ReadFormat       ReadFormat
	Flags            AttrFlags
	BranchSampleType uint64 // 0 if the samples have no branch stacks
}

// AttrSize returns the size that the attribute at the start of data states for
// itself. The data must have [MinAttrSize] bytes.
func AttrSize(data []byte, order byteorder.Order) uint32 {
	if size := order.Uint32(data[attrSizeOffset:]); size != 0 {
		return size
	}
	return MinAttrSize // the first version left the field zero
}

// ParseAttr reads an attribute of any version: later ones only add fields.
func ParseAttr(data []byte, order byteorder.Order) Attr {
	var b [WrittenAttrSize]byte
	copy(b[:], data)
	a := Attr{
		Order:      order,
		Type:       order.Uint32(b[attrTypeOffset:]),
		Config:     order.Uint64(b[attrConfigOffset:]),
		SampleType: SampleType(order.Uint64(b[attrSampleTypeOffset:])),
		ReadFormat: ReadFormat(order.Uint64(b[attrReadFormatOffset:])),
		Flags:      AttrFlags(bitFields(b[attrFlagsOffset:], order)),
	}
	if a.Flags&AttrFreq == 0 {
		a.Period = order.Uint64(b[attrPeriodOffset:])
	}
	if a.SampleType.Has(SampleBranchStack) {
		a.BranchSampleType = order.Uint64(b[attrBranchSampleTypeOffset:])
	}
	return a
}

// WritesRecords reports whether the event is sampled, or tracks tasks or mappings. A
// member of a group that is only read with its leader does neither.
func (a *Attr) WritesRecords() bool {
	return a.Period != 0 || a.Flags&(AttrFreq|AttrMmap|AttrMmap2|AttrComm|AttrTask) != 0
}

// SharesIDPlace reports whether the records of two events have their ids in one place,
// so that they can be told apart before their layout is known.
func (a *Attr) SharesIDPlace(b *Attr) bool {
	inSampleA, hasA := a.SampleIDOffset()
	inSampleB, hasB := b.SampleIDOffset()
	inTrailerA, trailsA := a.TrailerIDOffset(0)
	inTrailerB, trailsB := b.TrailerIDOffset(0)
	return hasA && hasB && inSampleA == inSampleB && trailsA == trailsB && inTrailerA == inTrailerB
}

// The number of bits that are known in each of an attribute's sets.
const (
	knownSampleTypes       = 25 // up to WEIGHT_STRUCT
	knownReadFormats       = 5  // up to LOST
	knownBranchSampleTypes = 20 // up to COUNTERS
)

// UnknownBit returns a bit that leaves the layout of the event's samples in
// doubt, and the kernel's name for the field that has it. New parts have been put
// anywhere, even first, so no unknown one can be passed over.
func (a *Attr) UnknownBit() (field string, bit int, ok bool) {
	readFormat := a.ReadFormat
	if !a.SampleType.Has(SampleRead) {
		readFormat = 0 // it describes only what read(2) returns
	}
	for _, set := range [...]struct {
		field string
		bits  uint64
		known int
	}{
		{"sample_type", uint64(a.SampleType), knownSampleTypes},
		{"read_format", uint64(readFormat), knownReadFormats},
		{"branch_sample_type", a.BranchSampleType, knownBranchSampleTypes},
	} {
		if unknown := set.bits >> set.known; unknown != 0 {
			return set.field, set.known + bits.TrailingZeros64(unknown), true
		}
	}
	return "", 0, false
}

// Attr adds an attribute of [WrittenAttrSize] bytes.
func (e *Encoder) Attr(a *Attr) {
	start := len(*e)
	e.Words(Pair(a.Type, uint32(WrittenAttrSize)), a.Config, a.Period)
	e.Words(uint64(a.SampleType), uint64(a.ReadFormat), uint64(a.Flags))
	e.Padded("", start+attrBranchSampleTypeOffset-len(*e))
	e.Words(a.BranchSampleType)
	e.Padded("", start+WrittenAttrSize-len(*e))
}
