// Package datafile is the container that perf puts around the kernel's records,
// as perf's perf.data-file-format.txt defines it. In file mode that is:
//
//	header    where the attributes and records are, and which features follow
//	events    each an attribute, and the ids that its records carry
//	records   the kernel's, and some of perf's own
//	features  an index, then sections such as the table of build ids
//
// In pipe mode the header is only a magic number and a size, and the events and
// features come as records of perf's own.
package datafile

import (
	"bytes"
	"math"

	"github.com/pgokit/pgokit/lbr/perf/internal/abi"
)

const (
	magicLittleEndian = "PERFILE2"
	magicBigEndian    = "2ELIFREP"

	// MagicSize is the size of a magic number, whose last character is the version.
	MagicSize = len(magicLittleEndian)

	pipeHeaderSize = 16
	oldHeaderSize  = 72 // from before there were features
	fileHeaderSize = 104
	sectionSize    = 16 // an offset and a size
)

// UntilEOF is the offset at which records end if their size is not known.
const UntilEOF = math.MaxInt64

// IsMagicPrefix reports whether head is what a cut leaves of the usual magic number.
func IsMagicPrefix(head []byte) bool { return bytes.HasPrefix([]byte(magicLittleEndian), head) }

// IsUnknownMagic reports whether head begins with the magic number of a version
// that is not known.
func IsUnknownMagic(head []byte) bool {
	if len(head) < MagicSize {
		return false
	}
	magic := string(head[:MagicSize])
	const last = MagicSize - 1
	return magic[:last] == magicLittleEndian[:last] && magic != magicLittleEndian ||
		magic[1:] == magicBigEndian[1:] && magic != magicBigEndian
}

// The types of perf's own records that are read or written.
const (
	RecordAttr          abi.RecordType = 64
	RecordEventType     abi.RecordType = 65
	RecordTracingData   abi.RecordType = 66
	RecordBuildID       abi.RecordType = 67
	RecordFinishedRound abi.RecordType = 68
	RecordAuxtraceInfo  abi.RecordType = 70
	RecordAuxtrace      abi.RecordType = 71
	RecordEventUpdate   abi.RecordType = 78
	RecordFeature       abi.RecordType = 80
	RecordCompressed    abi.RecordType = 81
	RecordCompressed2   abi.RecordType = 83

	lastKnownRecord abi.RecordType = 86
)

// MaxRecordType is the highest type that a future version might plausibly use.
// A higher one means that the file is damaged.
const MaxRecordType abi.RecordType = 1<<16 - 1

// FromPerf reports whether t is a type that perf itself is known to write.
func FromPerf(t abi.RecordType) bool { return t >= RecordAttr && t <= lastKnownRecord }

// EventUpdateName is the kind of [RecordEventUpdate] that names an event.
const EventUpdateName = 2

// A Feature is a kind of optional section that describes the recording.
type Feature uint64

// The features that are looked for or written.
const (
	FeatureBuildID    Feature = 2
	featureHostname   Feature = 3
	FeatureArch       Feature = 6
	FeatureEventDesc  Feature = 12
	FeatureDirFormat  Feature = 24
	FeatureCompressed Feature = 27
)
